//! From units' inputs to their means.

use std::f32::consts::TAU;

use spinglass::units::normal::{OVERSHOOT_SCALE, OVERSHOOT_SERIES};
use spinglass::units::{Activation, Kind};

use crate::onnx_graph::Graph;

pub fn activate(graph: &mut Graph, kind: Kind, inputs: &str) -> String {
    let op_type = match kind.activation() {
        Activation::Sigmoid => "Sigmoid",
        Activation::Tanh => "Tanh",
        Activation::Identity => "Identity",
        Activation::Softmax => "Softmax",
        Activation::SmoothRectifier => return rectify(graph, inputs),
    };
    graph.op(op_type, &[inputs])
}

/// x + φ(x)/Φ(x). By `Erf`, it would have no digits left a few units below 0.
fn rectify(graph: &mut Graph, inputs: &str) -> String {
    let sizes = graph.op("Abs", &[inputs]);
    let [below, above] = ["Sub", "Add"].map(|op| graph.with_floats(op, &sizes, &[OVERSHOOT_SCALE]));
    let (places, mut sums) = (graph.op("Div", &[&below, &above]), graph.floats(&[1], &[0.0]));
    for term in OVERSHOOT_SERIES {
        let raised = graph.op("Mul", &[&sums, &places]);
        sums = graph.with_floats("Add", &raised, &[term]);
    }
    let overshoots = graph.op("Div", &[&sums, &above]);
    let squares = graph.op("Mul", &[inputs, inputs]);
    let exponents = graph.with_floats("Mul", &squares, &[-0.5]);
    let bells = graph.op("Exp", &[&exponents]);
    let densities = graph.with_floats("Div", &bells, &[TAU.sqrt()]);
    // Above 0, Φ(x) is 1 − φ(x)/hazard.
    let hazards = graph.op("Add", &[&sizes, &overshoots]);
    let [product, difference] = ["Mul", "Sub"].map(|op| graph.op(op, &[&hazards, &densities]));
    let ratios = graph.op("Div", &[&product, &difference]);
    let (rising, is_negative) =
        (graph.op("Add", &[inputs, &ratios]), graph.with_floats("Less", inputs, &[0.0]));
    graph.op("Where", &[&is_negative, &overshoots, &rising])
}
