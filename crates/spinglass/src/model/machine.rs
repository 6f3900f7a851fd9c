//! Either kind of Boltzmann machine, as samplers and measures see it.

use candle_core::{Device, Tensor};

use super::{Boltzmann, NamedTensors, Rbm, parameter_count};
use crate::Result;
use crate::kernel::{
    Cumulant, GeneralSweep, Kernel, LogBases, RestrictedSweep, Sweeps, multiply, ops,
};
use crate::progress::{is_watched, report};
use crate::units::{Kind, Units};

/// Weights × sweeps × chains that one thread gets through in a few tenths of a second.
const WORK_BETWEEN_REPORTS: usize = 20_000_000_000;
/// For each thread. Fewer chains would not pay for bringing the weights into the cache.
const FEWEST_CHAINS: usize = 32;

/// A distribution over states, which start with the visible units.
///
/// An RBM's state is only those, since its hidden units can be summed out. A general machine's
/// goes on with its hidden units.
#[derive(Clone, Debug)]
pub enum Machine {
    /// With weights only between its two layers.
    Restricted(Rbm),
    /// With weights anywhere.
    General(Boltzmann),
}

impl Machine {
    /// The units that hold the data.
    pub fn visible(&self) -> &Units {
        match self {
            Self::Restricted(rbm) => &rbm.visible,
            Self::General(net) => &net.visible,
        }
    }

    /// The units of a state.
    pub fn state(&self) -> Units {
        match self {
            Self::Restricted(rbm) => rbm.visible.clone(),
            Self::General(net) => net.units(),
        }
    }

    /// Whether a row of data is a whole state.
    pub fn rows_are_states(&self) -> bool {
        self.state().columns() == self.visible().columns()
    }

    /// The machine, if it is an Ising or a Potts model: of pairs, with no hidden units.
    pub fn as_pairwise(&self) -> Option<&Boltzmann> {
        let Self::General(net) = self else { return None };
        (net.triple.is_none() && self.rows_are_states()).then_some(net)
    }

    /// Where the parameters are.
    pub fn device(&self) -> &Device {
        match self {
            Self::Restricted(rbm) => rbm.weight.device(),
            Self::General(net) => net.weight.device(),
        }
    }

    /// The parameters, under the names that they have in a file.
    pub fn tensors(&self) -> NamedTensors {
        match self {
            Self::Restricted(rbm) => rbm.tensors(),
            Self::General(net) => net.tensors(),
        }
    }

    /// The unnormalised log-probability of each row: log P(state) + log Z.
    pub fn log_weights(&self, states: &Tensor) -> Result<Tensor> {
        let (states, rbm) = match self {
            Self::Restricted(rbm) => (&ops::contiguous(states)?, rbm),
            Self::General(net) => return ops::neg(&net.energy(states)?),
        };
        let mut out = multiply(states, &rbm.visible_bias.unsqueeze(1)?)?.squeeze(1)?;
        if rbm.visible.any(Kind::has_base_measure) {
            let bases = LogBases { states, units: &rbm.visible }.run()?;
            out = ops::add(&out, &ops::sum(&bases, 1)?)?;
        }
        let inputs = &multiply(states, &rbm.weight.t()?)?;
        Cumulant { out: &out, inputs, bias: &rbm.hidden_bias, units: &rbm.hidden }.run()?;
        Ok(out)
    }

    /// The machine whose energy is `beta` times this one's. Its real-valued units still have unit
    /// variance, so they stand for this one's divided by [`Units::std_devs_at`].
    pub fn scaled(&self, beta: f64) -> Result<Self> {
        let scaled = self.map(|parameter| parameter * beta)?;
        let Self::Restricted(rbm) = scaled else { return Ok(scaled) };
        let (visible, hidden) = (
            rbm.visible.std_devs_at(beta, self.device())?,
            rbm.hidden.std_devs_at(beta, self.device())?,
        );
        Ok(Self::Restricted(Rbm {
            weight: rbm.weight.broadcast_mul(&visible)?.broadcast_mul(&hidden.unsqueeze(1)?)?,
            visible_bias: (&rbm.visible_bias * visible)?,
            hidden_bias: (&rbm.hidden_bias * hidden)?,
            ..rbm
        }))
    }

    /// The same machine, with the visible units' biases replaced.
    pub(crate) fn with_visible_bias(&self, bias: &Tensor) -> Result<Self> {
        Ok(match self.clone() {
            Self::Restricted(rbm) => Self::Restricted(Rbm { visible_bias: bias.clone(), ..rbm }),
            Self::General(net) => {
                let visible = 0..net.visible.columns();
                Self::General(Boltzmann { bias: net.bias.slice_assign(&[visible], bias)?, ..net })
            }
        })
    }

    /// The same machine, with this added to the visible units' biases.
    pub fn with_visible_field(&self, field: &Tensor) -> Result<Self> {
        let bias = match self {
            Self::Restricted(rbm) => &rbm.visible_bias,
            Self::General(net) => &net.bias,
        };
        self.with_visible_bias(&(bias.narrow(0, 0, field.elem_count())? + field)?)
    }

    /// A copy with contiguous storage of its own.
    pub(crate) fn copy(&self) -> Result<Self> {
        self.map(Tensor::force_contiguous)
    }

    fn map(&self, change: impl Fn(&Tensor) -> candle_core::Result<Tensor>) -> Result<Self> {
        let mut machine = self.clone();
        let parameters: Vec<&mut Tensor> = match &mut machine {
            Self::Restricted(rbm) => {
                vec![&mut rbm.weight, &mut rbm.visible_bias, &mut rbm.hidden_bias]
            }
            Self::General(net) => {
                [&mut net.weight, &mut net.bias].into_iter().chain(&mut net.triple).collect()
            }
        };
        for parameter in parameters {
            *parameter = change(parameter)?;
        }
        Ok(machine)
    }

    /// Fails if the partition function diverges, so that there is no distribution.
    pub(crate) fn ensure_normalisable(&self) -> Result<()> {
        let Self::Restricted(rbm) = self else { return Ok(()) };
        rbm.ensure_normalisable()
    }

    /// Roughly the nanoseconds that enumeration takes for one state.
    pub(crate) fn cost_of_a_state(&self) -> f64 {
        let n = self.state().columns() as f64;
        match self {
            Self::Restricted(rbm) => 3.0 * n + rbm.hidden.columns() as f64 * (1.0 + n / 40.0),
            Self::General(net) if net.triple.is_some() => n * n * (3.0 + n / 40.0),
            Self::General(_) => n * (8.0 + n / 40.0),
        }
    }

    /// A watched call on the CPU takes the chains a part at a time, to report in between. That
    /// changes no bit, since each chain has its own random stream.
    pub(crate) fn sweep(&self, sweeps: Sweeps) -> Result<()> {
        if !(is_watched() && self.device().is_cpu()) {
            return self.sweep_all(sweeps);
        }
        // Drawing a unit takes about as long as adding this many weights.
        const WEIGHTS_FOR_A_DRAW: usize = 200;
        let each = parameter_count(&self.tensors()) + WEIGHTS_FOR_A_DRAW * self.state().columns();
        let per_thread = (WORK_BETWEEN_REPORTS / (each * sweeps.count).max(1)).max(FEWEST_CHAINS);
        self.sweep_in_parts(sweeps, per_thread * rayon::current_num_threads())
    }

    fn sweep_in_parts(&self, sweeps: Sweeps, most_chains: usize) -> Result<()> {
        let len = sweeps.chains.states.dim(0)?;
        if len <= most_chains {
            return self.sweep_all(sweeps);
        }
        let size = len.div_ceil(len.div_ceil(most_chains));
        for first in (0..len).step_by(size) {
            sweeps.with_part(first, size.min(len - first), |part| self.sweep_all(part))?;
            report()?;
        }
        Ok(())
    }

    fn sweep_all(&self, sweeps: Sweeps) -> Result<()> {
        match self {
            Self::Restricted(Rbm { weight, visible_bias, hidden_bias, visible, hidden }) => {
                RestrictedSweep { weight, visible_bias, hidden_bias, visible, hidden, sweeps }.run()
            }
            Self::General(net @ Boltzmann { weight, bias, triple, .. }) => {
                GeneralSweep { weight, bias, triple: triple.as_ref(), units: &net.units(), sweeps }
                    .run()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;
    use crate::kernel::{Chains, zeros};

    #[test]
    fn sweeping_the_chains_in_parts_changes_no_bit() -> Result<()> {
        let (device, key, len) = (&Device::Cpu, Key::new(0), 37);
        let mixed: Units = Kind::EXAMPLES.iter().copied().collect();
        let discrete: Units =
            Kind::EXAMPLES.iter().copied().filter(|it| it.is_discrete()).collect();
        for machine in [
            Machine::Restricted(Rbm::random(mixed, discrete.clone(), 0.5, key, device)?),
            Machine::General(Boltzmann::random(discrete, 3, true, 0.5, key, device)?),
        ] {
            let columns = machine.state().columns();
            let after = |most_chains| -> Result<_> {
                let chains = &Chains {
                    states: zeros((len, columns), device)?,
                    known: Some((key.normal((len, 1), device)?.sqrt()? * 0.0)?),
                    ladder: Some(key.uniform((1, len), device)?.squeeze(0)?),
                    streams: None,
                };
                let (base, excess) = (&zeros(columns, device)?, &zeros(len, device)?);
                let (count, beta, beta_step) = (70, 0.3, 0.01);
                let sweeps =
                    Sweeps { chains, base, count, beta, beta_step, key, excess: Some(excess) };
                machine.sweep_in_parts(sweeps, most_chains)?;
                Ok((chains.states.to_vec2::<f32>()?, excess.to_vec1::<f32>()?))
            };
            assert_eq!(after(5)?, after(len)?);
        }
        Ok(())
    }
}
