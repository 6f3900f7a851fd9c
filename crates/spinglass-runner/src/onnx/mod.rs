//! A model's pass up, and back down, as ONNX. Rows go in and come out as they do in `.npy`.

mod graph;
mod messages;

use anyhow::{Result, ensure};
use prost::Message;
use spinglass::model::{Layer, Network};
use spinglass::units::{Activation, Kind};

use crate::checkpoint::Checkpoint;
use crate::dataset::Variable;
use messages::{Entry, Graph, OperatorSet, Port};

const INPUT: &str = "input";
/// The versions of ONNX 1.8, which every runtime in use reads.
const IR_VERSION: i64 = 7;
const OPSET: i64 = 13;

/// The file's bytes, if the model has a feed-forward encoder.
pub fn export(checkpoint: &Checkpoint) -> Result<Option<Vec<u8>>> {
    let Checkpoint { metadata, model, scaling, .. } = checkpoint;
    let Some(encoder) = model.encoder() else { return Ok(None) };
    let (inputs, mut graph) = (metadata.columns.variables().count(), Graph::default());
    (graph.name, graph.input) = (metadata.kind.to_string(), vec![Port::of_rows(INPUT, inputs)]);

    let columns = encode_inputs(&mut graph, checkpoint);
    let centred = graph.with_floats("Sub", &columns, &scaling.offset.to_vec1()?);
    let mut scaled = graph.with_floats("Div", &centred, &scaling.scale.to_vec1()?);
    let is_network = model.as_generator().is_none();
    if is_network {
        let means = model.means()?;
        let means = graph.floats(&[means.len()], &means);
        scaled = graph.unless_nan(&scaled, &means, &scaled);
    }
    let code = forward(&mut graph, &encoder.layers, scaled)?;
    graph.expose("code", &code, model.code_width());
    if let Some(decoder) = model.decoder()?.filter(|_| is_network) {
        let rows = decode_rows(&mut graph, checkpoint, &decoder, code.clone())?;
        graph.expose("reconstruction", &rows, inputs);
    }
    if let Some(predictor) = model.as_predictor() {
        let probabilities = forward(&mut graph, std::slice::from_ref(predictor.head()), code)?;
        graph.expose("probabilities", &probabilities, metadata.classes.len());
    }
    let fields =
        metadata.to_json()?.into_iter().filter(|(key, _)| ["columns", "classes"].contains(&&**key));
    let file = messages::Model {
        ir_version: IR_VERSION,
        producer_name: "spinglass".into(),
        graph,
        opset_import: OperatorSet { version: OPSET },
        metadata_props: fields
            .map(|(key, value)| Entry { key, value: value.to_string() })
            .collect(),
    };
    ensure!(file.encoded_len() < 1 << 31, "ONNX holds at most 2 GB; export to .safetensors");
    Ok(Some(file.encode_to_vec()))
}

/// From a number for each input to the model's columns. A missing value stays NaN.
fn encode_inputs(graph: &mut Graph, checkpoint: &Checkpoint) -> String {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (variable, count) in checkpoint.metadata.columns.runs() {
        let given = graph.columns(INPUT, start, count);
        parts.push(match variable {
            Variable::Binarized { white } => {
                let bits = graph.compare("Greater", &given, &[*white as f32 / 2.0]);
                graph.unless_nan(&given, &given, &bits)
            }
            Variable::Count { length } => {
                let (total, stretched) =
                    (graph.sum(&given), graph.with_floats("Mul", &given, &[*length as f32]));
                graph.op("Div", &[&stretched, &total])
            }
            _ if variable.is_one_hot() => {
                let each = graph.reshape(&given, &[count, 1]);
                let matches = graph.compare("Equal", &each, &states(variable));
                // What matches no state becomes 0/0.
                let total = graph.sum(&matches);
                let one_hot = graph.op("Div", &[&matches, &total]);
                graph.reshape(&one_hot, &[count * variable.width()])
            }
            _ => given,
        });
        start += count;
    }
    graph.side_by_side(&parts)
}

/// From codes to a number for each input.
fn decode_rows(
    graph: &mut Graph,
    checkpoint: &Checkpoint,
    decoder: &Network,
    code: String,
) -> Result<String> {
    let (hidden, last) = decoder.layers.split_at(decoder.layers.len() - 1);
    let hidden = forward(graph, hidden, code)?;
    let (sums, mut parts, mut start) = (affine(graph, &last[0], &hidden)?, Vec::new(), 0);
    let (offsets, scales) =
        (checkpoint.scaling.offset.to_vec1()?, checkpoint.scaling.scale.to_vec1()?);
    for (variable, count) in checkpoint.metadata.columns.runs() {
        let columns = start..start + count * variable.width();
        let sums = graph.columns(&sums, start, columns.len());
        start = columns.end;
        parts.push(match variable {
            Variable::YesNo { .. } => graph.compare("Greater", &sums, &[0.0]),
            Variable::Count { .. } => {
                let (shares, total) = (graph.op("Softmax", &[&sums]), graph.sum(INPUT));
                graph.op("Mul", &[&shares, &total])
            }
            _ if variable.is_one_hot() => {
                let each = graph.reshape(&sums, &[count, variable.width()]);
                let likeliest = graph.op_with("ArgMax", &[&each], &[("axis", 2), ("keepdims", 0)]);
                let states = graph.floats(&[variable.width()], &states(variable));
                graph.op("Gather", &[&states, &likeliest])
            }
            _ => {
                let means = graph.op(activation(variable.kind()), &[&sums]);
                let stretched = graph.with_floats("Mul", &means, &scales[columns.clone()]);
                graph.with_floats("Add", &stretched, &offsets[columns])
            }
        });
    }
    Ok(graph.side_by_side(&parts))
}

/// Through layers that each have one kind of unit.
fn forward(graph: &mut Graph, layers: &[Layer], rows: String) -> Result<String> {
    layers.iter().try_fold(rows, |rows, layer| {
        let (sums, span) = (affine(graph, layer, &rows)?, layer.units.spans().next());
        Ok(graph.op(activation(span.map_or(Kind::Gaussian, |span| span.kind)), &[&sums]))
    })
}

fn affine(graph: &mut Graph, layer: &Layer, rows: &str) -> Result<String> {
    let (weight, bias) = (graph.tensor(&layer.weight)?, graph.tensor(&layer.bias)?);
    Ok(graph.op_with("Gemm", &[rows, &weight, &bias], &[("transB", 1)]))
}

fn activation(kind: Kind) -> &'static str {
    match kind.activation() {
        Activation::Sigmoid => "Sigmoid",
        Activation::Tanh => "Tanh",
        Activation::Identity => "Identity",
        Activation::Softmax => "Softmax",
    }
}

/// The number that stands for each state: its code, or else its place.
fn states(variable: &Variable) -> Vec<f32> {
    match variable {
        Variable::Code { codes, .. } => codes.clone(),
        _ => (0..variable.width()).map(|place| place as f32).collect(),
    }
}
