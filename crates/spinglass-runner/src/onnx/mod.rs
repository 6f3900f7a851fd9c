//! A model's pass up, and back down, as ONNX. Rows go in and come out as they do in `.npy`.

mod activation;
mod numbers;

use anyhow::{Result, ensure};
use prost::Message;
use spinglass::model::{Layer, Network};
use spinglass::units::Kind;

use crate::checkpoint::Checkpoint;
use crate::dataset::{Schema, Variable};
use crate::onnx_graph::{self, DOUBLE, Entry, FLOAT, Graph, OperatorSet, Port};
use activation::activate;
use numbers::Numbers;

const INPUT: &str = "input";
/// The versions of ONNX 1.8, which every runtime in use reads.
const IR_VERSION: i64 = 7;
const OPSET: i64 = 13;

/// The file's bytes, if the model has a feed-forward pass.
pub fn export(checkpoint: &Checkpoint) -> Result<Option<Vec<u8>>> {
    let Checkpoint { metadata, model, scaling, .. } = checkpoint;
    if !model.has_direct_codes() && model.filling_pass().is_none() {
        return Ok(None);
    }
    let (inputs, mut graph) = (metadata.columns.variables().count(), Graph::default());
    let row_type = if metadata.columns.needs_doubles() { DOUBLE } else { FLOAT };
    (graph.name, graph.input) =
        (metadata.kind.to_string(), vec![Port::of_rows(INPUT, inputs, row_type)]);

    let columns = encode_inputs(&mut graph, checkpoint);
    let centred = graph.with_floats("Sub", &columns, &scaling.offset.to_vec1()?);
    let scaled = graph.with_floats("Div", &centred, &scaling.scale.to_vec1()?);
    if let Some(encoder) = model.encoder() {
        expose_passes(&mut graph, checkpoint, &encoder, scaled, row_type)?;
    } else if let Some(pass) = model.as_code_pass() {
        let code = pass.add_to(&mut graph, &scaled)?;
        graph.expose("code", &code, model.code_width(), FLOAT);
    } else if let Some(pass) = model.filling_pass() {
        let sums = pass.add_to(&mut graph, &scaled)?;
        let (guesses, given) =
            (decode_rows(&mut graph, checkpoint, &sums, true)?, graph.cast(INPUT, DOUBLE));
        // A box that is not ticked stays so.
        let is_tick = |variable| matches!(variable, &Variable::Tick { .. });
        let blanks =
            metadata.columns.variables().map(|it| if is_tick(it) { f64::NAN } else { 0.0 });
        let guesses = graph.with_doubles("Add", &guesses, &[inputs], &Vec::from_iter(blanks));
        let filled = graph.unless_nan(INPUT, &guesses, &given);
        graph.expose("filled", &filled, inputs, row_type);
    }
    let fields =
        metadata.to_json()?.into_iter().filter(|(key, _)| ["columns", "classes"].contains(&&**key));
    let file = onnx_graph::Model {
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

/// The code of scaled rows, and whatever follows from it.
fn expose_passes(
    graph: &mut Graph,
    checkpoint: &Checkpoint,
    encoder: &Network,
    mut scaled: String,
    row_type: i32,
) -> Result<()> {
    let Checkpoint { metadata, model, .. } = checkpoint;
    let is_network = model.as_generator().is_none();
    if is_network {
        let means = model.means()?;
        let means = graph.floats(&[means.len()], &means);
        scaled = graph.unless_nan(&scaled, &means, &scaled);
    }
    let code = forward(graph, &encoder.layers, scaled)?;
    graph.expose("code", &code, model.code_width(), FLOAT);
    if let Some(decoder) = model.decoder()?.filter(|_| is_network) {
        let (hidden, last) = decoder.layers.split_at(decoder.layers.len() - 1);
        let hidden = forward(graph, hidden, code.clone())?;
        let sums = affine(graph, &last[0], &hidden)?;
        let rows = decode_rows(graph, checkpoint, &sums, metadata.columns.picture().is_none())?;
        graph.expose("reconstruction", &rows, metadata.columns.variables().count(), row_type);
    }
    if let Some(estimator) = model.as_estimator() {
        let prediction = forward(graph, std::slice::from_ref(estimator.head()), code.clone())?;
        match estimator.origin() {
            0.0 => graph.expose("prediction", &prediction, 1, FLOAT),
            origin => {
                let prediction = graph.cast(&prediction, DOUBLE);
                let prediction = graph.with_doubles("Add", &prediction, &[1], &[origin]);
                graph.expose("prediction", &prediction, 1, DOUBLE);
            }
        }
    }
    if let Some(predictor) = model.as_predictor() {
        let probabilities = forward(graph, std::slice::from_ref(predictor.head()), code)?;
        graph.expose("probabilities", &probabilities, metadata.classes.len(), FLOAT);
    }
    Ok(())
}

/// Neighbouring inputs that the same operations serve.
enum Run<'a> {
    Numbers(Numbers<'a>),
    Alike(&'a Variable),
}

/// Each with its count of inputs.
fn runs(schema: &Schema) -> Vec<(Run<'_>, usize)> {
    let mut runs = Vec::new();
    for (variable, count) in schema.runs() {
        match (variable, runs.last_mut()) {
            (Variable::Number(number), Some((Run::Numbers(numbers), total))) => {
                numbers.0.extend(std::iter::repeat_n(&**number, count));
                *total += count;
            }
            (Variable::Number(number), _) => {
                runs.push((Run::Numbers(Numbers(vec![number; count])), count))
            }
            _ => runs.push((Run::Alike(variable), count)),
        }
    }
    runs
}

/// From a number for each input to the model's columns. A missing value stays NaN.
fn encode_inputs(graph: &mut Graph, checkpoint: &Checkpoint) -> String {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (run, count) in runs(&checkpoint.metadata.columns) {
        let own = graph.columns(INPUT, start, count);
        let (given, exact) = (graph.cast(&own, FLOAT), graph.cast(&own, DOUBLE));
        start += count;
        let variable = match run {
            Run::Alike(variable) => variable,
            Run::Numbers(numbers) => {
                parts.push(numbers.forward(graph, &exact));
                continue;
            }
        };
        parts.push(match variable {
            Variable::Withheld { .. } => continue,
            Variable::Ordinal(ordinal) => {
                let ends = [f64::NEG_INFINITY]
                    .into_iter()
                    .chain(ordinal.midpoints())
                    .chain([f64::INFINITY]);
                let (each, ends) = (graph.reshape(&exact, &[count, 1]), Vec::from_iter(ends));
                let [from, past] = [&ends[..variable.width()], &ends[1..]].map(|ends| {
                    let is_above = graph.with_doubles("Greater", &each, &[ends.len()], ends);
                    graph.cast(&is_above, FLOAT)
                });
                let matches = graph.op("Sub", &[&from, &past]);
                one_hot(graph, &matches, count * variable.width())
            }
            Variable::Binarized { white } => {
                let bits = graph.compare("Greater", &given, &[*white as f32 / 2.0]);
                graph.unless_nan(&given, &given, &bits)
            }
            Variable::Count { length } => {
                let (total, stretched) =
                    (graph.sum(&given), graph.with_floats("Mul", &given, &[*length as f32]));
                graph.op("Div", &[&stretched, &total])
            }
            Variable::Tick { words } => graph.compare("Equal", &given, &[words.is_empty().into()]),
            _ if variable.is_one_hot() => {
                let each = graph.reshape(&given, &[count, 1]);
                let mut matches = graph.compare("Equal", &each, &states(variable));
                if variable.pool().is_some() {
                    let (is_known, is_named) =
                        (graph.op("Equal", &[&each, &each]), graph.sum(&matches));
                    let is_known = graph.cast(&is_known, FLOAT);
                    let is_rare = graph.op("Sub", &[&is_known, &is_named]);
                    matches = graph.op_with("Concat", &[&matches, &is_rare], &[("axis", 2)]);
                }
                one_hot(graph, &matches, count * variable.width())
            }
            _ => given,
        });
    }
    graph.side_by_side(&parts)
}

/// What matches no state becomes 0/0.
fn one_hot(graph: &mut Graph, matches: &str, columns: usize) -> String {
    let total = graph.sum(matches);
    let shares = graph.op("Div", &[matches, &total]);
    graph.reshape(&shares, &[columns])
}

/// From the summed inputs of the model's columns to a double for each input. `is_state` asks for
/// the likeliest bits and spins, in place of their means.
fn decode_rows(
    graph: &mut Graph,
    checkpoint: &Checkpoint,
    sums: &str,
    is_state: bool,
) -> Result<String> {
    let (mut parts, mut start) = (Vec::new(), 0);
    let (offsets, scales) =
        (checkpoint.scaling.offset.to_vec1()?, checkpoint.scaling.scale.to_vec1()?);
    let schema = &checkpoint.metadata.columns;
    for (run, count) in runs(schema) {
        let width = if let Run::Alike(variable) = run { variable.width() } else { 1 };
        let columns = start..start + count * width;
        start = columns.end;
        if width == 0 {
            let any = graph.columns(INPUT, 0, 1);
            let any = graph.cast(&any, DOUBLE);
            parts.push(graph.with_doubles("Add", &any, &[count], &vec![f64::NAN; count]));
            continue;
        }
        let sums = graph.columns(sums, columns.start, columns.len());
        let unscaled = |graph: &mut Graph, means: &str| {
            let stretched = graph.with_floats("Mul", means, &scales[columns.clone()]);
            graph.with_floats("Add", &stretched, &offsets[columns.clone()])
        };
        let values = match run {
            Run::Numbers(numbers) => {
                let means = unscaled(graph, &sums);
                numbers.for_means(graph, &means)
            }
            Run::Alike(Variable::Tick { words }) => {
                let is_ticked = graph.with_floats("Greater", &sums, &[0.0]);
                let [tick, blank] =
                    [words.is_empty().into(), f32::NAN].map(|it| graph.floats(&[1], &[it]));
                graph.op("Where", &[&is_ticked, &tick, &blank])
            }
            Run::Alike(Variable::YesNo { .. }) => graph.compare("Greater", &sums, &[0.0]),
            Run::Alike(Variable::Bit | Variable::Binarized { .. }) if is_state => {
                graph.compare("Greater", &sums, &[0.0])
            }
            Run::Alike(Variable::Spin) if is_state => {
                let is_up = graph.compare("GreaterOrEqual", &sums, &[0.0]);
                let doubled = graph.with_floats("Mul", &is_up, &[2.0]);
                graph.with_floats("Sub", &doubled, &[1.0])
            }
            Run::Alike(Variable::Count { .. }) => {
                let (shares, total) = (graph.op("Softmax", &[&sums]), graph.sum(INPUT));
                graph.op("Mul", &[&shares, &total])
            }
            Run::Alike(Variable::Ordinal(ordinal)) => {
                let each = graph.reshape(&sums, &[count, width]);
                let values = numbers::nearest_to_mean(graph, ordinal, &each);
                graph.reshape(&values, &[count])
            }
            Run::Alike(variable) if variable.is_one_hot() => {
                let each = graph.reshape(&sums, &[count, width]);
                let states = states(variable);
                let [starts, ends, axes] =
                    [0, states.len(), 2].map(|it| graph.whole_numbers(&[it as i64]));
                let each = graph.op("Slice", &[&each, &starts, &ends, &axes]);
                let likeliest = graph.op_with("ArgMax", &[&each], &[("axis", 2), ("keepdims", 0)]);
                let states = graph.floats(&[states.len()], &states);
                graph.op("Gather", &[&states, &likeliest])
            }
            Run::Alike(variable) => {
                let means = activate(graph, variable.kind().unwrap_or(Kind::Gaussian), &sums);
                unscaled(graph, &means)
            }
        };
        parts.push(graph.cast(&values, DOUBLE));
    }
    Ok(graph.side_by_side(&parts))
}

/// Through layers that each have one kind of unit.
fn forward(graph: &mut Graph, layers: &[Layer], rows: String) -> Result<String> {
    layers.iter().try_fold(rows, |rows, layer| {
        let (sums, span) = (affine(graph, layer, &rows)?, layer.units.spans().next());
        Ok(activate(graph, span.map_or(Kind::Gaussian, |span| span.kind), &sums))
    })
}

fn affine(graph: &mut Graph, layer: &Layer, rows: &str) -> Result<String> {
    let (weight, bias) = (graph.tensor(&layer.weight)?, graph.tensor(&layer.bias)?);
    Ok(graph.op_with("Gemm", &[rows, &weight, &bias], &[("transB", 1)]))
}

/// The number that stands for each state but a pool of rare ones: its code, or else its place.
fn states(variable: &Variable) -> Vec<f32> {
    match variable {
        Variable::Code { codes, .. } => codes.clone(),
        _ => (0..variable.pool().unwrap_or(variable.width())).map(|place| place as f32).collect(),
    }
}
