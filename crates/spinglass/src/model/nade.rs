//! The neural autoregressive distribution estimator (Larochelle and Murray 2011), in the orderless
//! form of Uria, Murray and Larochelle (2014).

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;

use super::{NamedTensors, prefixed, stored};
use crate::error::require;
use crate::kernel::{Conditionals, Embed, Kernel, Product, Rectify, zeros};
use crate::units::{Bins, Coding, Form, Units};
use crate::{Key, Precision, Result};

/// One network that gives the distribution of any unit of a row, given any set of the others.
///
/// It needs no Markov chain and no partition function. Its distribution of whole rows is an equal
/// mixture over a few [`orders`](Self::orders), in each of which a unit depends on those before it.
/// Real-valued columns are best given as normal scores.
#[derive(Clone, Debug)]
pub struct Nade {
    /// The units, and the bins of those that are real-valued.
    pub coding: Coding,
    /// Taken off each discrete column, to give its feature.
    pub centre: Tensor,
    /// `[out, in]`, from the features through each rectified layer to the outputs.
    pub weights: Vec<Tensor>,
    /// Of each of those layers, and of the outputs.
    pub biases: Vec<Tensor>,
    /// `[first layer, units]`: what each unit adds by being known.
    pub presence: Tensor,
    /// `[outputs, features]`: a linear path past the hidden layers.
    pub direct: Tensor,
    /// Each lists the units' numbers.
    pub orders: Vec<Vec<u32>>,
    /// The power to which sampling raises each unit's probabilities.
    pub(crate) beta: f64,
    /// The tensors of the bins and orders, which never change.
    tables: NamedTensors,
}

/// What the network works out for some rows.
pub(crate) struct Activities {
    pub features: Tensor,
    pub flags: Tensor,
    /// Of each hidden layer, and then the outputs without their bias.
    pub layers: Vec<Tensor>,
}

impl Nade {
    /// How many orders a new model has.
    pub(crate) const ORDERS: usize = 8;

    /// A model of independent units, ready to learn. Its discrete columns have these `means`, and
    /// its real-valued ones are standard normal.
    pub fn independent(coding: Coding, means: &Tensor, hidden: &[usize], key: Key) -> Result<Self> {
        crate::streams! { enum Stream { Weights = 0, Orders = 1 } }
        require!(!hidden.is_empty() && !hidden.contains(&0), "a NADE needs a hidden layer");
        let (device, units, outputs) = (means.device(), coding.count(), coding.outputs());
        let (mut weights, mut biases, mut below) = (Vec::new(), Vec::new(), coding.features());
        for (n, &size) in hidden.iter().enumerate() {
            let normal = key.fold(Stream::Weights).fold(n).normal((size, below), device)?;
            weights.push((normal / (below as f64).sqrt())?);
            biases.push(zeros(size, device)?);
            below = size;
        }
        let inputs = coding.units().input_for_mean(&means.unsqueeze(0)?)?.squeeze(0)?;
        let bias = coding.runs.iter().map(|run| match run.form {
            Form::Discrete(_) => Ok(inputs.narrow(0, run.columns.start, run.columns.len())?),
            Form::Binned(_) => zeros(run.outputs.len(), device),
        });
        biases.push(Tensor::cat(&bias.collect::<Result<Vec<_>>>()?, 0)?);
        weights.push(zeros((outputs, below), device)?);
        // An order and its reverse err in unlike ways, so their mixture gains the most.
        let orders = Vec::from_iter((0..Self::ORDERS).map(|n| {
            let mut order = key.fold(Stream::Orders).fold(n / 2).permutation(units);
            if n % 2 == 1 {
                order.reverse();
            }
            order
        }));
        Ok(Self {
            centre: means.clone(),
            weights,
            biases,
            presence: zeros((hidden[0], units), device)?,
            direct: zeros((outputs, coding.features()), device)?,
            beta: 1.0,
            tables: tables(&coding, &orders, device)?,
            coding,
            orders,
        })
    }

    /// Reads `layers.N.*`, `presence`, `direct`, `centre`, `orders` and `bins.COLUMN.*`.
    pub fn load(visible: &Units, hidden: &[usize], tensors: VarBuilder) -> Result<Self> {
        require!(!hidden.is_empty(), "a NADE needs a hidden layer");
        let reals = visible.each().filter(|unit| unit.kind.is_real_valued());
        let bins = reals.map(|unit| Bins::load(tensors.pp("bins").pp(unit.columns.start)));
        let coding = Coding::new(visible, bins.collect::<Result<_>>()?)?;
        let sizes = [&[coding.features()], hidden, &[coding.outputs()]].concat();
        let (mut weights, mut biases) = (Vec::new(), Vec::new());
        for (n, pair) in sizes.windows(2).enumerate() {
            weights.push(stored(&tensors.pp("layers").pp(n), (pair[1], pair[0]), "weight")?);
            biases.push(stored(&tensors.pp("layers").pp(n), pair[1], "bias")?);
        }
        let orders = tensors.get_unchecked("orders")?.to_vec2::<f32>()?;
        let orders = Vec::from_iter(orders.iter().map(|it| it.iter().map(|&n| n as u32).collect()));
        let is_order = |order: &Vec<u32>| {
            let mut sorted = order.clone();
            sorted.sort_unstable();
            sorted.into_iter().eq(0..coding.count() as u32)
        };
        require!(
            !orders.is_empty() && orders.iter().all(is_order),
            "an order must list each unit once"
        );
        Ok(Self {
            centre: stored(&tensors, visible.columns(), "centre")?,
            weights,
            biases,
            presence: stored(&tensors, (hidden[0], coding.count()), "presence")?,
            direct: stored(&tensors, (coding.outputs(), coding.features()), "direct")?,
            beta: 1.0,
            tables: tables(&coding, &orders, tensors.device())?,
            coding,
            orders,
        })
    }

    /// The tensors that training changes.
    pub fn parameters(&self) -> NamedTensors {
        let layers =
            self.weights.iter().zip(&self.biases).enumerate().flat_map(|(n, (weight, bias))| {
                [
                    (format!("layers.{n}.weight"), weight.clone()),
                    (format!("layers.{n}.bias"), bias.clone()),
                ]
            });
        let others =
            [("presence".into(), self.presence.clone()), ("direct".into(), self.direct.clone())];
        layers.chain(others).collect()
    }

    /// All the tensors, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        [self.parameters(), vec![("centre".into(), self.centre.clone())], self.tables.clone()]
            .concat()
    }

    /// The sizes of the hidden layers, from the data upward.
    pub fn sizes(&self) -> Vec<usize> {
        self.biases[..self.biases.len() - 1].iter().map(Tensor::elem_count).collect()
    }

    /// Where its tensors are.
    pub fn device(&self) -> &Device {
        self.centre.device()
    }

    /// The distribution of each missing unit, given the known ones in its row: the mean of each
    /// discrete column, and the probability of each bin. Those of known units have no meaning.
    pub fn conditionals(&self, rows: &Tensor) -> Result<Tensor> {
        let (outputs, bias) = (&self.outputs(rows)?, self.output_bias());
        let out = zeros((rows.dim(0)?, self.coding.states()), self.device())?;
        Conditionals { out: &out, outputs, bias, coding: &self.coding }.run()?;
        Ok(out)
    }

    /// Without their bias.
    pub(crate) fn outputs(&self, rows: &Tensor) -> Result<Tensor> {
        let room = self.room_for(rows.dim(0)?)?;
        self.forward(&rows.contiguous()?, &room, 0.0, Key::new(0), Precision::F32)?;
        Ok(room.outputs().clone())
    }

    pub(crate) fn output_bias(&self) -> &Tensor {
        &self.biases[self.biases.len() - 1]
    }

    pub(crate) fn room_for(&self, rows: usize) -> Result<Activities> {
        let room = |width| zeros((rows, width), self.device());
        Ok(Activities {
            features: room(self.coding.features())?,
            flags: room(self.coding.count())?,
            layers: self
                .biases
                .iter()
                .map(|bias| room(bias.elem_count()))
                .collect::<Result<_>>()?,
        })
    }

    /// Fills the `room` with the activities for these rows.
    pub(crate) fn forward(
        &self,
        rows: &Tensor,
        room: &Activities,
        dropout: f32,
        key: Key,
        precision: Precision,
    ) -> Result<()> {
        let Activities { features, flags, layers } = room;
        require!(
            rows.dim(1)? == self.coding.owners.len(),
            "the rows have other columns than the model"
        );
        Embed { features, flags, rows, centre: &self.centre, coding: &self.coding }.run()?;
        let add = |out, left, weight: &Tensor, keep| {
            Product { keep, ..Product::new(out, left, &weight.t()?, precision) }.run()
        };
        add(&layers[0], features, &self.weights[0], 0.0)?;
        add(&layers[0], flags, &self.presence, 1.0)?;
        for (n, pair) in layers.windows(2).enumerate() {
            Rectify { values: &pair[0], bias: &self.biases[n], dropout, key: key.fold(n) }.run()?;
            add(&pair[1], &pair[0], &self.weights[n + 1], 0.0)?;
        }
        add(room.outputs(), features, &self.direct, 1.0)
    }
}

impl Activities {
    pub fn outputs(&self) -> &Tensor {
        &self.layers[self.layers.len() - 1]
    }

    /// Views of the first rows.
    pub fn first(&self, rows: usize) -> Result<Self> {
        let part = |all: &Tensor| all.narrow(0, 0, rows);
        Ok(Self {
            features: part(&self.features)?,
            flags: part(&self.flags)?,
            layers: self.layers.iter().map(part).collect::<candle_core::Result<_>>()?,
        })
    }
}

fn tables(coding: &Coding, orders: &[Vec<u32>], device: &Device) -> Result<NamedTensors> {
    let places = Tensor::from_iter(orders.iter().flatten().map(|&unit| unit as f32), device)?;
    let mut tables = vec![("orders".into(), places.reshape((orders.len(), ()))?)];
    for (column, bins) in coding.bins() {
        tables.extend(prefixed(&format!("bins.{column}"), bins.tensors(device)?));
    }
    Ok(tables)
}
