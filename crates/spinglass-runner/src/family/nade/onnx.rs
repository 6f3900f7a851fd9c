//! A NADE's one pass from the known values of a row to the missing ones.

use anyhow::Result;
use candle_core::{Device, Tensor};
use spinglass::model::Nade;
use spinglass::units::Bins;

use crate::family::FillingPass;
use crate::onnx_graph::{FLOAT, Graph};

impl FillingPass for Nade {
    fn add_to(&self, graph: &mut Graph, rows: &str) -> Result<String> {
        predictions(graph, self, rows)
    }
}

fn predictions(graph: &mut Graph, net: &Nade, rows: &str) -> Result<String> {
    let centred = graph.with_floats("Sub", rows, &net.centre.to_vec1()?);
    let zero = graph.floats(&[1], &[0.0]);
    let (centred, parts) = (graph.unless_nan(rows, &zero, &centred), parts(net));
    let features = parts.iter().map(|&(start, len, bins)| match bins {
        Some(bins) => {
            let scores = graph.columns(rows, start, 1);
            features(graph, bins, &scores)
        }
        None => Ok(graph.columns(&centred, start, len)),
    });
    let features = features.collect::<Result<Vec<_>>>()?;
    let features = graph.side_by_side(&features);
    let firsts = Vec::from_iter(net.coding.units().each().map(|unit| unit.columns.start as i64));
    let firsts = graph.whole_numbers(&firsts);
    let firsts = graph.op_with("Gather", &[rows, &firsts], &[("axis", 1)]);
    let flags = graph.op("Equal", &[&firsts, &firsts]);
    let flags = graph.cast(&flags, FLOAT);

    let bias = graph.tensor(&net.biases[0])?;
    let sums = add_product(graph, &features, &net.weights[0], &bias)?;
    let mut sums = add_product(graph, &flags, &net.presence, &sums)?;
    for (weight, bias) in net.weights.iter().zip(&net.biases).skip(1) {
        let (activities, bias) = (graph.op("Relu", &[&sums]), graph.tensor(bias)?);
        sums = add_product(graph, &activities, weight, &bias)?;
    }
    let (outputs, mut start) = (add_product(graph, &features, &net.direct, &sums)?, 0);
    let columns = parts.iter().map(|&(_, len, bins)| {
        let len = bins.map_or(len, Bins::outputs);
        let own = graph.columns(&outputs, start, len);
        start += len;
        let Some(bins) = bins else { return Ok(own) };
        let probabilities = probabilities(graph, bins, &own)?;
        Ok(score_of_mean(graph, bins, &probabilities))
    });
    let columns = columns.collect::<Result<Vec<_>>>()?;
    Ok(graph.side_by_side(&columns))
}

/// The first column and the width of each real-valued column, with its bins, and of what lies between.
fn parts(net: &Nade) -> Vec<(usize, usize, Option<&Bins>)> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (column, bins) in net.coding.bins() {
        parts.extend([(start, column - start, None), (column, 1, Some(bins))]);
        start = column + 1;
    }
    parts.push((start, net.coding.units().columns() - start, None));
    parts.retain(|&(_, len, _)| len > 0);
    parts
}

fn add_product(graph: &mut Graph, rows: &str, weight: &Tensor, sums: &str) -> Result<String> {
    let weight = graph.tensor(weight)?;
    Ok(graph.op_with("Gemm", &[rows, &weight, sums], &[("transB", 1)]))
}

/// NaN reaches no edge, and so has zeros.
fn features(graph: &mut Graph, bins: &Bins, scores: &str) -> Result<String> {
    let edges = [&[f32::NEG_INFINITY], bins.inner_edges(), &[f32::INFINITY]].concat();
    let [from, past] =
        [&edges[..bins.count()], &edges[1..]].map(|it| graph.compare("GreaterOrEqual", scores, it));
    let (one_hot, table) =
        (graph.op("Sub", &[&from, &past]), graph.tensor(&bins.table(&Device::Cpu)?)?);
    Ok(graph.op("MatMul", &[&one_hot, &table]))
}

fn probabilities(graph: &mut Graph, bins: &Bins, outputs: &str) -> Result<String> {
    let (table, axes) = (bins.table(&Device::Cpu)?, Bins::AXES.len());
    let (rest, base) =
        (table.narrow(1, axes, table.dim(1)? - axes)?, graph.floats(&[bins.count()], bins.base()));
    let weights = graph.columns(outputs, 2 * axes, rest.dim(1)?);
    let mut logits = add_product(graph, &weights, &rest, &base)?;
    for (axis, at_rest) in Bins::AXES.into_iter().enumerate() {
        let (log_precision, mean) =
            (graph.columns(outputs, axis, 1), graph.columns(outputs, axes + axis, 1));
        let log_precision = graph.with_floats("Min", &log_precision, &[Bins::SHARPEST]);
        let precision = graph.op("Exp", &[&log_precision]);
        let half = graph.with_floats("Mul", &precision, &[at_rest / 2.0]);
        let miss = graph.with_floats("Sub", &mean, &table.get_on_dim(1, axis)?.to_vec1()?);
        let square = graph.op("Mul", &[&miss, &miss]);
        let term = graph.op("Mul", &[&square, &half]);
        logits = graph.op("Sub", &[&logits, &term]);
    }
    Ok(graph.op("Softmax", &[&logits]))
}

/// The map from values back to scores is a sum of ramps, one for each bin.
fn score_of_mean(graph: &mut Graph, bins: &Bins, probabilities: &str) -> String {
    let each = |ends: &[f32], of: fn(f32, f32) -> f32| {
        Vec::from_iter(ends.windows(2).map(|it| of(it[0], it[1])))
    };
    let (middle, width) =
        (|low, high| (low + high) / 2.0, |low: f32, high: f32| (high - low).max(1e-30));
    let usual = graph.with_floats("Mul", probabilities, bins.usual());
    let terms = graph.with_floats("Mul", &usual, &each(bins.values(), middle));
    let (sum, total) = (graph.sum(&terms), graph.sum(&usual));
    let mean = graph.op("Div", &[&sum, &total]);
    let along = graph.with_floats("Sub", &mean, &bins.values()[..bins.count()]);
    let along = graph.with_floats("Div", &along, &each(bins.values(), width));
    let along = graph.with_floats("Max", &along, &[0.0]);
    let along = graph.with_floats("Min", &along, &[1.0]);
    let rises = graph.with_floats("Mul", &along, &each(bins.edges(), width));
    let rise = graph.sum(&rises);
    let score = graph.with_floats("Add", &rise, &bins.edges()[..1]);

    let likeliest = graph.op_with("ArgMax", &[probabilities], &[("axis", 1)]);
    let middles = graph.floats(&[bins.count()], &each(bins.edges(), middle));
    let isolated = graph.op("Gather", &[&middles, &likeliest]);
    let is_isolated = graph.with_floats("Less", &total, &[1.0 - Bins::ALL_BUT_SURE]);
    graph.op("Where", &[&is_isolated, &isolated, &score])
}
