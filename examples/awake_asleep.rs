//! A Boltzmann machine has learned when its units go together asleep just as they do awake.
//! Awake is the positive phase, with the data clamped, and asleep the negative phase, running free.
//!
//!     cargo run --release --example awake_asleep

use candle_core::{Device, Tensor};
use spinglass::learn::{Learner, Likelihood, Observer, Progress, maximise_likelihood};
use spinglass::model::{Boltzmann, Machine};
use spinglass::rows::{Rows, TensorRows};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result, Stop};

/// Two pairs of visible spins, and a visible spin with the first hidden one.
const SHOWN: [(usize, usize); 3] = [(0, 1), (0, 5), (0, 6)];

struct Watcher {
    rows: Tensor,
}

impl Watcher {
    fn show(&self, epoch: usize, model: &Gibbs) -> Result<()> {
        let key = Key::new(epoch as u64);
        let awake = correlations(&model.complete(&self.rows, 10, key.fold(0))?)?;
        let asleep = correlations(&model.complete(&(&self.rows * f64::NAN)?, 100, key.fold(1))?)?;
        let pairs = SHOWN.map(|(i, j)| format!("{:>10.2}{:>7.2}", awake[i][j], asleep[i][j]));
        let gaps = awake.concat().into_iter().zip(asleep.concat()).map(|(a, b)| (a - b).abs());
        println!("{epoch:>5}{}{:>14.2}", pairs.concat(), gaps.fold(0.0, f32::max));
        Ok(())
    }
}

impl Observer<Gibbs> for Watcher {
    fn stepped(
        &mut self,
        at: &Progress,
        learner: &dyn Learner<Model = Gibbs>,
    ) -> std::result::Result<(), Stop> {
        if at.between_epochs() && at.epoch().is_power_of_two() {
            self.show(at.epoch(), &learner.model()?)?;
        }
        Ok(())
    }
}

/// ⟨yᵢyⱼ⟩.
fn correlations(states: &Tensor) -> Result<Vec<Vec<f32>>> {
    Ok((states.t()?.matmul(states)? / states.dim(0)? as f64)?.to_vec2()?)
}

fn main() -> Result<()> {
    // Six spins that follow one cause, which the data does not show. The last opposes it.
    let (key, device) = (Key::new(0), &Device::Cpu);
    let cause = key
        .fold(0)
        .normal((4000, 1), device)?
        .broadcast_mul(&Tensor::new(&[2f32, 2., 1., 1., 1., -1.], device)?)?;
    let values = (cause + key.fold(1).normal((4000, 6), device)?)?.sign()?;
    let rows = TensorRows::new(values.clone(), Units::new(Kind::Spin, 6))?;

    let start = Gibbs::uniform(Machine::General(Boltzmann::random(
        rows.units().clone(),
        2,
        false,
        0.1,
        key.fold(2),
        device,
    )?))?;
    let settings =
        Likelihood { epochs: 64, rate: 0.003, ..Likelihood::suited_to(rows.len(), &start.machine) };
    let mut watcher = Watcher { rows: values };
    println!(
        "     {}",
        SHOWN.map(|(i, j)| format!("{:>17}", format!("units {} and {}", i + 1, j + 1))).concat()
    );
    println!("epoch{}   largest gap", "     awake asleep".repeat(SHOWN.len()));
    watcher.show(0, &start)?;
    maximise_likelihood(&start, &rows, &settings, key.fold(3), &mut watcher).map(drop)
}
