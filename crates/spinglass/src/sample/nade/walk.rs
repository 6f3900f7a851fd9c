//! A NADE's pass over a row one unit at a time, which keeps the first layer's sums up to date.

use candle_core::Tensor;

use crate::kernel::{
    Conditionals, DrawUnit, Embed, Kernel, LogLoss, Product, Rectify, assign, columns_of, scratch,
    zeros,
};
use crate::model::Nade;
use crate::units::{Coding, Run};
use crate::{Key, Precision, Result};

/// The model, with its weights laid out so that one unit's are a few adjacent rows.
pub struct Walker<'a> {
    net: &'a Nade,
    /// Each unit's place in the model, and the unit alone.
    pub units: Vec<(Run, Coding)>,
    /// `[in, out]`: from the features and flags to the first layer, and on through the hidden layers.
    hidden: Vec<Tensor>,
    presence: Tensor,
    direct: Tensor,
    /// `[out, in]`.
    output: Tensor,
}

/// Some rows, of which some units have been shown.
pub struct Walk<'a> {
    walker: &'a Walker<'a>,
    /// What those units add to the first layer, and to the outputs.
    first: Tensor,
    direct: Tensor,
    /// Room for each hidden layer.
    layers: Vec<Tensor>,
}

impl<'a> Walker<'a> {
    pub fn new(net: &'a Nade) -> Result<Self> {
        let (hidden, output) = net.weights.split_at(net.weights.len() - 1);
        let turned = |weight: &Tensor| weight.t()?.contiguous();
        let alone = |run: Run| (run.clone(), Coding::of([run.form]));
        Ok(Self {
            net,
            units: net.coding.each().into_iter().map(alone).collect(),
            hidden: hidden.iter().map(turned).collect::<candle_core::Result<_>>()?,
            presence: turned(&net.presence)?,
            direct: turned(&net.direct)?,
            output: output[0].contiguous()?,
        })
    }

    /// With nothing shown.
    pub fn start(&'a self, rows: usize) -> Result<Walk<'a>> {
        let room = |weight: &Tensor| zeros((rows, weight.dim(1)?), weight.device());
        Ok(Walk {
            walker: self,
            first: room(&self.presence)?,
            direct: room(&self.direct)?,
            layers: self.hidden.iter().map(room).collect::<Result<_>>()?,
        })
    }

    /// With every known unit of these rows shown.
    pub(crate) fn start_given(&'a self, rows: &Tensor) -> Result<Walk<'a>> {
        let walk = self.start(rows.dim(0)?)?;
        let weights = [&self.hidden[0], &self.presence, &self.direct];
        walk.add(rows, &self.net.coding, &self.net.centre, weights, 1.0)?;
        Ok(walk)
    }

    /// One unit's columns of some rows.
    pub fn cells(&self, rows: &Tensor, unit: usize) -> Result<Tensor> {
        columns_of(rows, &self.units[unit].0.columns)
    }
}

impl Walk<'_> {
    /// Shows a unit, in those rows where its `cells` are known.
    pub fn show(&self, unit: usize, cells: &Tensor) -> Result<()> {
        self.change(unit, cells, 1.0)
    }

    /// Undoes [`show`](Self::show).
    pub fn hide(&self, unit: usize, cells: &Tensor) -> Result<()> {
        self.change(unit, cells, -1.0)
    }

    /// A unit's distribution given those shown, as in [`Nade::conditionals`].
    pub fn conditional(&self, unit: usize) -> Result<Tensor> {
        let ((outputs, bias), coding) = (self.outputs(unit)?, &self.walker.units[unit].1);
        let out = scratch((outputs.dim(0)?, coding.states()), outputs.device())?;
        Conditionals { out: &out, outputs: &outputs, bias: &bias, coding }.run()?;
        Ok(out)
    }

    /// Draws a unit in those of these rows that lack it, and shows it there.
    pub fn draw(&self, unit: usize, rows: &Tensor, uniforms: &Tensor) -> Result<()> {
        let ((run, coding), conditionals) = (&self.walker.units[unit], &self.conditional(unit)?);
        let drawn = &scratch((rows.dim(0)?, run.columns.len()), rows.device())?;
        let beta = self.walker.net.beta as f32;
        DrawUnit { rows, drawn, conditionals, uniforms, run, coding, beta }.run()?;
        self.show(unit, drawn)
    }

    /// Writes to a column the −log P of a unit's state or bin given those shown, or 0 where it is missing.
    pub fn write_losses(&self, unit: usize, targets: &Tensor, column: &Tensor) -> Result<()> {
        let ((outputs, bias), coding) = (&self.outputs(unit)?, &self.walker.units[unit].1);
        LogLoss { outputs, bias, coding, targets, scale: 0.0, longest: 1.0, losses: Some(column) }
            .run()
    }

    fn change(&self, unit: usize, cells: &Tensor, sign: f32) -> Result<()> {
        let (walker, (run, coding)) = (self.walker, &self.walker.units[unit]);
        let own = |weight: &Tensor| weight.narrow(0, run.features.start, run.features.len());
        let weights =
            [&own(&walker.hidden[0])?, &walker.presence.narrow(0, unit, 1)?, &own(&walker.direct)?];
        let centre = walker.net.centre.narrow(0, run.columns.start, run.columns.len())?;
        self.add(cells, coding, &centre, weights, sign)
    }

    fn add(
        &self,
        rows: &Tensor,
        coding: &Coding,
        centre: &Tensor,
        [first, presence, direct]: [&Tensor; 3],
        scale: f32,
    ) -> Result<()> {
        let room = |width| scratch((rows.dim(0)?, width), rows.device());
        let (features, flags) = (&room(coding.features())?, &room(coding.count())?);
        Embed { features, flags, rows: &rows.contiguous()?, centre, coding }.run()?;
        let terms = [
            (&self.first, features, first),
            (&self.first, flags, presence),
            (&self.direct, features, direct),
        ];
        terms.into_iter().try_for_each(|(out, left, right)| {
            Product { scale, keep: 1.0, ..Product::new(out, left, right, Precision::F32) }.run()
        })
    }

    /// A unit's outputs, and the bias that they lack.
    fn outputs(&self, unit: usize) -> Result<(Tensor, Tensor)> {
        let (Walker { net, hidden, output, .. }, (run, _)) =
            (self.walker, &self.walker.units[unit]);
        assign(&self.layers[0], &self.first)?;
        for (n, values) in self.layers.iter().enumerate() {
            if n > 0 {
                Product::new(values, &self.layers[n - 1], &hidden[n], Precision::F32).run()?;
            }
            Rectify { values, bias: &net.biases[n], dropout: 0.0, key: Key::new(0) }.run()?;
        }
        let own = |all: &Tensor| all.narrow(0, run.outputs.start, run.outputs.len());
        let (outputs, top) =
            (columns_of(&self.direct, &run.outputs)?, &self.layers[hidden.len() - 1]);
        Product { keep: 1.0, ..Product::new(&outputs, top, &own(output)?.t()?, Precision::F32) }
            .run()?;
        Ok((outputs, own(net.output_bias())?))
    }
}
