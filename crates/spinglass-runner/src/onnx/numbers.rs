//! The maps and domains of neighbouring columns of numbers, as operations on doubles.

use crate::dataset::{ALL_BUT_SURE, Number, Ordinal};
use crate::onnx_graph::{DOUBLE, FLOAT, Graph, INT64};

pub struct Numbers<'a>(pub Vec<&'a Number>);

impl Numbers<'_> {
    /// From values to their images, as floats. NaN stays NaN.
    pub fn forward(&self, graph: &mut Graph, values: &str) -> String {
        let last = |it: &Number| it.latest.map_or(f64::INFINITY, |_| it.domain.bounds()[1]);
        let is_later = self.with(graph, "Greater", values, last);
        let latest = self.each(graph, |it| it.latest.unwrap_or(0.0));
        let moved = graph.op("Where", &[&is_later, &latest, values]);
        let images = self.follow(graph, &moved, [0, 1], "Asinh");
        let images = graph.unless_nan(values, values, &images);
        graph.cast(&images, FLOAT)
    }

    /// From a network's outputs, as floats, to values that the columns can hold.
    pub fn for_means(&self, graph: &mut Graph, means: &str) -> String {
        let means = graph.cast(means, DOUBLE);
        // Far beyond the bounds, the hyperbolic sine would overflow.
        let image_of = |it: &Number, end: usize| it.map.forward(it.domain.bounds()[end]);
        let means = self.with(graph, "Max", &means, |it| image_of(it, 0));
        let means = self.with(graph, "Min", &means, |it| image_of(it, 1));
        let values = self.follow(graph, &means, [1, 0], "Sinh");
        let nearest = self.nearest(graph, &values);

        let common = self.each(graph, |it| it.domain.common.map_or(0.0, |[value, _]| value));
        let distance = graph.op("Sub", &[&values, &common]);
        let distance = graph.op("Abs", &[&distance]);
        let is_near = self
            .with(graph, "Less", &distance, |it| it.domain.common.map_or(0.0, |[_, reach]| reach));
        graph.op("Where", &[&is_near, &common, &nearest])
    }

    /// Along each map from one of its axes to the other, as a sum of ramps and two tails.
    fn follow(&self, graph: &mut Graph, at: &str, [from, to]: [usize; 2], tail: &str) -> String {
        let ramps = |it: &Number| {
            let ramp = |pair: &[[f64; 2]]| {
                let width = pair[1][from] - pair[0][from];
                [pair[0][from], width, (pair[1][to] - pair[0][to]) / width]
            };
            it.map.knots.windows(2).map(ramp).collect()
        };
        let [starts, widths, slopes] = self.lists(graph, ramps);
        let each = graph.reshape(at, &[self.0.len(), 1]);
        let along = graph.op("Sub", &[&each, &starts]);
        let along = graph.with_doubles("Max", &along, &[1], &[0.0]);
        let along = graph.op("Min", &[&along, &widths]);
        let rises = graph.op("Mul", &[&along, &slopes]);
        let total = self.sum(graph, &rises);
        let mut total = self.with(graph, "Add", &total, |it| it.map.knots[0][to]);
        for (is_upper, side) in [(false, "Min"), (true, "Max")] {
            let end =
                |it: &Number| it.map.knots[if is_upper { it.map.knots.len() - 1 } else { 0 }][from];
            let beyond = self.with(graph, "Sub", at, end);
            let beyond = graph.with_doubles(side, &beyond, &[1], &[0.0]);
            let beyond = self.with(graph, "Div", &beyond, |it| it.map.tails[from]);
            // Runtimes have the hyperbolic functions only for floats.
            let beyond = graph.cast(&beyond, FLOAT);
            let bent = graph.op(tail, &[&beyond]);
            let bent = graph.cast(&bent, DOUBLE);
            let bent = self.with(graph, "Mul", &bent, |it| it.map.tails[to]);
            total = graph.op("Add", &[&total, &bent]);
        }
        total
    }

    /// Moves values that are within the bounds out of any gap, and onto the grid.
    fn nearest(&self, graph: &mut Graph, values: &str) -> String {
        let gaps = |it: &Number| {
            let gap = |pair: &[[f64; 2]]| {
                [pair[0][1], pair[1][0] - pair[0][1], (pair[0][1] + pair[1][0]) / 2.0]
            };
            it.domain.ranges.windows(2).map(gap).collect()
        };
        let [starts, widths, middles] = self.lists(graph, gaps);
        let each = graph.reshape(values, &[self.0.len(), 1]);
        let inside = graph.op("Sub", &[&each, &starts]);
        let inside = graph.with_doubles("Max", &inside, &[1], &[0.0]);
        let inside = graph.op("Min", &[&inside, &widths]);
        let is_past_middle = graph.op("Greater", &[&each, &middles]);
        let is_past_middle = graph.cast(&is_past_middle, DOUBLE);
        let wanted = graph.op("Mul", &[&is_past_middle, &widths]);
        let shifts = graph.op("Sub", &[&wanted, &inside]);
        let shift = self.sum(graph, &shifts);
        let moved = graph.op("Add", &[values, &shift]);
        let steps = self.with(graph, "Mul", &moved, |it| it.domain.grid.steps_per_unit());
        let steps = graph.op("Round", &[&steps]);
        self.with(graph, "Div", &steps, |it| it.domain.grid.steps_per_unit())
    }

    /// A constant with a number for each column.
    fn each(&self, graph: &mut Graph, of: impl Fn(&Number) -> f64) -> String {
        graph.doubles(&[self.0.len()], &Vec::from_iter(self.0.iter().map(|number| of(number))))
    }

    fn with(
        &self,
        graph: &mut Graph,
        op_type: &str,
        input: &str,
        of: impl Fn(&Number) -> f64,
    ) -> String {
        let constant = self.each(graph, of);
        graph.op(op_type, &[input, &constant])
    }

    /// Three constants with a list for each column. Zeros make the lists equally long.
    fn lists(&self, graph: &mut Graph, of: impl Fn(&Number) -> Vec<[f64; 3]>) -> [String; 3] {
        let mut lists = Vec::from_iter(self.0.iter().map(|number| of(number)));
        let len = lists.iter().map(Vec::len).fold(1, usize::max);
        lists.iter_mut().for_each(|list| list.resize(len, [0.0; 3]));
        let parts = |part: usize| Vec::from_iter(lists.iter().flatten().map(|entry| entry[part]));
        [0, 1, 2].map(|part| graph.doubles(&[lists.len(), len], &parts(part)))
    }

    fn sum(&self, graph: &mut Graph, lists: &str) -> String {
        let sums = graph.sum(lists);
        graph.reshape(&sums, &[self.0.len()])
    }
}

/// [`Ordinal::expected`], for logits along the last of three axes.
pub fn nearest_to_mean(graph: &mut Graph, ordinal: &Ordinal, logits: &str) -> String {
    let (values, midpoints) = (&ordinal.values, Vec::from_iter(ordinal.midpoints()));
    let probabilities = graph.op("Softmax", &[logits]);
    let probabilities = graph.cast(&probabilities, DOUBLE);
    let is_usual =
        Vec::from_iter(values.iter().map(|it| f64::from(!ordinal.isolated.contains(it))));
    let usual = graph.with_doubles("Mul", &probabilities, &[values.len()], &is_usual);
    let terms = graph.with_doubles("Mul", &usual, &[values.len()], values);
    let (sum, total) = (graph.sum(&terms), graph.sum(&usual));
    let mean = graph.op("Div", &[&sum, &total]);
    let passed = graph.with_doubles("Greater", &mean, &[midpoints.len()], &midpoints);
    let passed = graph.cast(&passed, INT64);
    let nearest = graph.sum(&passed);

    let likeliest = graph.op_with("ArgMax", &[logits], &[("axis", 2)]);
    let largest = graph.op_with("GatherElements", &[&probabilities, &likeliest], &[("axis", 2)]);
    let is_sure = graph.with_doubles("Greater", &largest, &[1], &[ALL_BUT_SURE]);
    let state = graph.op("Where", &[&is_sure, &likeliest, &nearest]);
    let values = graph.doubles(&[values.len()], values);
    graph.op("Gather", &[&values, &state])
}
