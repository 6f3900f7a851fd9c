//! What a network is kept from seeing while it learns.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::Jitter;
use crate::error::require;
use crate::kernel::{Activate, Combine, Hide, Kernel, zeros};
use crate::model::known_or;
use crate::rows::Rows;
use crate::units::{Kind, Units};
use crate::{Key, Result};

/// Blanks come several to a row, so hidden inputs do too, and most rows stay whole.
const HIDDEN_IN_A_ROW: f32 = 0.3;

/// Disturbances that make a net robust. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// The chance that an input is treated as a blank, which teaches a net to do without it.
    pub hiding: f32,
    /// The chances that an input, and that a hidden unit, is set to zero.
    pub dropout: [f32; 2],
    /// The standard deviation of a noise that is added to the first layer's summed inputs.
    pub hiss: f32,
    /// If the rows are images, how each is moved whenever it is visited.
    pub jitter: Option<Jitter>,
}

/// [`Noise`], made ready for some rows.
#[derive(Default)]
pub struct Disturbance {
    noise: Noise,
    /// The units of the rows and their means, if any input may be blank.
    blanks: Option<(Units, Tensor)>,
}

impl Disturbance {
    pub fn new(noise: Noise, rows: &dyn Rows, means: &Tensor) -> Result<Self> {
        let mut chances = noise.dropout.into_iter().chain([noise.hiding]);
        require!(chances.all(|it| (0.0..1.0).contains(&it)), "a chance must be from 0 to under 1");
        let fits = |Jitter { shape, .. }| {
            shape.iter().product::<usize>() == rows.units().columns() && !rows.has_blanks()
        };
        require!(noise.jitter.is_none_or(fits), "jitter needs whole images of its shape");
        let blanks = rows.has_blanks() || noise.hiding > 0.0;
        Ok(Self { noise, blanks: blanks.then(|| (rows.units().clone(), means.clone())) })
    }

    /// The share of a layer's inputs that dropout leaves.
    pub fn kept(&self, layer: usize) -> f64 {
        f64::from(1.0 - self.noise.dropout[layer.min(1)])
    }

    pub fn without_blanks(&self, rows: &Tensor) -> Result<Tensor> {
        self.blanks.as_ref().map_or(Ok(rows.clone()), |(_, means)| known_or(rows, means))
    }

    /// Adds the first layer's hiss to its summed inputs.
    pub fn hiss(&self, sums: &Tensor, key: Key) -> Result<()> {
        if self.noise.hiss == 0.0 {
            return Ok(());
        }
        let (units, device) = (&Units::new(Kind::Gaussian, sums.dim(1)?), sums.device());
        let (values, normal) = (&zeros(sums.shape(), device)?, &zeros(sums.shape(), device)?);
        let bias = &zeros(units.columns(), device)?;
        Activate { values, bias, units, draw: Some((normal, key)), centre: None }.run()?;
        Combine { out: sums, keep: 1.0, scale: self.noise.hiss, values: normal }.run()
    }

    /// Disturbs a layer's inputs, from which `centre` has been taken.
    pub fn apply(&self, layer: usize, values: &Tensor, centre: &Tensor, key: Key) -> Result<()> {
        if let Some((units, means)) = self.blanks.as_ref().filter(|_| layer == 0) {
            let (stand_ins, within) = (&(means - centre)?, self.noise.hiding.max(HIDDEN_IN_A_ROW));
            Hide {
                values,
                units,
                stand_ins,
                chances: [self.noise.hiding / within, within],
                key: key.fold(0),
            }
            .run()?;
        }
        let chance = self.noise.dropout[layer.min(1)];
        if chance > 0.0 {
            let (units, stand_ins) = (&Units::new(Kind::Bernoulli, values.dim(1)?), &centre.neg()?);
            Hide { values, units, stand_ins, chances: [1.0, chance], key: key.fold(1) }.run()?;
        }
        Ok(())
    }
}
