//! A general Boltzmann machine whose parameters are those of the centred units y − m.

use candle_core::{Device, Tensor};

use super::centred::{Centred, Phases, weighted};
use crate::Result;
use crate::error::require;
use crate::kernel::{Centre, ColumnSums, Kernel, Product, assign, multiply, ops, scratch, zeros};
use crate::model::{Boltzmann, Machine, NamedTensors, pair_products};
use crate::optim::{Parameters, Parts};
use crate::units::Units;

pub struct CentredBoltzmann {
    parameters: Parameters,
    /// For pairs, and then perhaps for triples.
    couplings: Vec<Couplings>,
    /// m.
    centre: Tensor,
    start: Boltzmann,
}

/// A symmetric tensor has one parameter for each set of columns from different units.
struct Couplings {
    /// Each parameter's first place in the tensor.
    places: Tensor,
    /// For each place, its parameter counted from 1, or 0 if it has none.
    owners: Tensor,
}

impl Couplings {
    fn new(units: &Units, order: u32, device: &Device) -> Result<Self> {
        let unit_of = units.unit_of_each_column();
        let n = unit_of.len();
        let (mut places, mut owners) = (Vec::new(), vec![0u32; n.pow(order)]);
        for place in 0..owners.len() {
            let mut columns = [place % n, place / n % n, place / n / n];
            let columns = &mut columns[..order as usize];
            columns.sort_unstable();
            let first = columns.iter().fold(0, |first, column| first * n + column);
            if first < place {
                owners[place] = owners[first];
            } else if columns.windows(2).all(|pair| unit_of[pair[0]] != unit_of[pair[1]]) {
                places.push(place as u32);
                owners[place] = places.len() as u32;
            }
        }
        Ok(Self { places: Tensor::new(places, device)?, owners: Tensor::new(owners, device)? })
    }

    fn gather(&self, tensor: &Tensor) -> Result<Tensor> {
        ops::select_rows(&tensor.flatten_all()?, &self.places)
    }

    fn expand(&self, parameters: &Tensor, like: &Tensor) -> Result<Tensor> {
        let padded = ops::concat(&zeros(1, like.device())?, parameters)?;
        Ok(ops::select_rows(&padded, &self.owners)?.reshape(like.shape())?)
    }
}

impl CentredBoltzmann {
    pub fn new(start: &Boltzmann, centre: Tensor) -> Result<Self> {
        let centred = shifted(start, &centre)?;
        let (mut couplings, mut weights) = (Vec::new(), Vec::new());
        for (order, tensor) in
            (2..).zip([Some(&centred.weight), centred.triple.as_ref()].into_iter().flatten())
        {
            let of_order = Couplings::new(&start.units(), order, centre.device())?;
            require!(
                of_order.places.elem_count() > 0,
                "a machine of order {order} needs at least {order} units"
            );
            weights.push(of_order.gather(tensor)?);
            couplings.push(of_order);
        }
        let parameters = Parameters::new(&Parts { weights, biases: vec![centred.bias] })?;
        Ok(Self { parameters, couplings, centre, start: start.outline()? })
    }
}

/// The same energy, but for a constant, as a function of y − `by`.
fn shifted(net: &Boltzmann, by: &Tensor) -> Result<Boltzmann> {
    let times = |tensor: &Tensor| {
        Result::Ok(
            multiply(&by.unsqueeze(0)?, &tensor.flatten_from(1)?)?.reshape(&tensor.dims()[1..])?,
        )
    };
    let (mut weight, mut bias) = (net.weight.clone(), ops::add(&net.bias, &times(&net.weight)?)?);
    if let Some(triple) = &net.triple {
        let pairs = times(triple)?;
        bias = ops::add(&bias, &ops::affine(&times(&pairs)?, 0.5, 0.0)?)?;
        weight = ops::add(&weight, &pairs)?;
    }
    Ok(Boltzmann { weight, bias, ..net.clone() })
}

impl Centred for CentredBoltzmann {
    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn live(&self) -> Result<Machine> {
        let Parts { weights, biases } = self.parameters.parts(&self.parameters.values)?;
        let centred = Boltzmann {
            weight: self.couplings[0].expand(&weights[0], &self.start.weight)?,
            bias: biases[0].clone(),
            triple: self
                .start
                .triple
                .as_ref()
                .map(|like| self.couplings[1].expand(&weights[1], like))
                .transpose()?,
            ..self.start.clone()
        };
        Ok(Machine::General(shifted(&centred, &ops::neg(&self.centre)?)?))
    }

    fn learn(&self, phases: Phases, descend: &dyn Fn() -> Result<()>) -> Result<()> {
        let (gradient, n) =
            (self.parameters.parts(&self.parameters.gradient)?, self.centre.elem_count());
        let moments = (1..=self.couplings.len())
            .map(|power| zeros((n.pow(power as u32), n), self.centre.device()));
        let moments = moments.collect::<Result<Vec<_>>>()?;
        for (states, weights, sign, keep) in
            [(phases.positive, None, -1.0, 0.0), (phases.negative, phases.weights, 1.0, 1.0)]
        {
            let (centred, scale) =
                (&scratch(states.shape(), states.device())?, sign / states.dim(0)? as f32);
            Centre { out: centred, values: states, centre: &self.centre }.run()?;
            let right = &weighted(centred.clone(), weights)?;
            ColumnSums { out: &gradient.biases[0], keep, scale, values: right }.run()?;
            for (order, out) in (2..).zip(&moments) {
                let left = &if order == 2 { centred.t()? } else { pair_products(centred)?.t()? };
                Product { scale, keep: 1.0, ..Product::new(out, left, right, phases.precision) }
                    .run()?;
            }
        }
        for ((out, couplings), moments) in
            gradient.weights.iter().zip(&self.couplings).zip(&moments)
        {
            assign(out, &couplings.gather(moments)?)?;
        }
        descend()
    }

    fn state(&self) -> NamedTensors {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::check::difference;
    use crate::units::Kind;
    use crate::{Key, Precision};

    #[test]
    fn the_gradient_is_the_slope_of_the_gap_in_mean_energy() -> Result<()> {
        let visible: Units =
            [Kind::Spin, Kind::Categorical(3), Kind::Bernoulli].into_iter().collect();
        let start = Boltzmann::random(visible, 2, true, 0.5, Key::new(0), &Device::Cpu)?;
        let units = start.units();
        let draw = |seed, len| {
            units.sample(
                &units.mean(&Key::new(seed).normal((len, 7), &Device::Cpu)?)?,
                Key::new(seed),
            )
        };
        let (positive, negative) = (&draw(1, 3)?, &draw(2, 10)?);
        let centred = CentredBoltzmann::new(&start, draw(3, 7)?.mean(0)?)?;
        let gap = || -> Result<f32> {
            let machine = centred.live()?;
            Ok((machine.log_weights(negative)?.mean_all()?
                - machine.log_weights(positive)?.mean_all()?)?
            .to_scalar()?)
        };
        assert!(
            difference(&centred.live()?.log_weights(negative)?, &start.energy(negative)?.neg()?)?
                < 1e-5
        );
        let phases = Phases {
            positive,
            negative,
            weights: None,
            last_pass: None,
            latent: None,
            is_first: true,
            precision: Precision::F32,
        };
        centred.learn(phases, &|| Ok(()))?;
        // The energy is linear in each parameter, so a step of 1 gives the exact slope.
        for (place, slope) in centred.parameters.gradient.to_vec1::<f32>()?.into_iter().enumerate()
        {
            let (before, value) = (gap()?, centred.parameters.values.narrow(0, place, 1)?);
            assign(&value, &(&value + 1.0)?)?;
            assert!((gap()? - before - slope).abs() < 1e-4, "parameter {place}");
        }
        Ok(())
    }
}
