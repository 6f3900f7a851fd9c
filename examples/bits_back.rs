//! Sending a row with one explanation costs more than the row is worth. A sender who picks among
//! explanations can carry other data in the choice, and so gets the difference back.
//!
//!     cargo run --release --example bits_back

use std::f64::consts::LN_2;

use candle_core::Device;
use spinglass::Key;
use spinglass::graph::Ensemble;
use spinglass::model::LayeredNet;
use spinglass::units::{Kind, Units};

fn main() -> spinglass::Result<()> {
    let (key, pixels) = (Key::new(0), Units::new(Kind::Bernoulli, 8));
    let net = LayeredNet::random(&pixels, &[6], 1.5, key.fold(0), &Device::Cpu)?.to_graph()?;
    let seen = net.sample(key.fold(1)).into_iter().zip(net.names());
    let row: Vec<_> = seen.map(|(state, name)| name.starts_with("0.").then_some(state)).collect();

    let posterior = net.posterior(&row, key);
    let mut explanations: Vec<_> = posterior.0.iter().map(|(state, _)| state.clone()).collect();
    explanations.sort_by(|a, b| net.cost(a).total_cmp(&net.cost(b)));
    println!(
        "{:<28}{:>16}{:>11}{:>10}",
        "Explanations used", "expected energy", "bits back", "net cost"
    );
    for (name, ensemble) in [
        ("the best", Ensemble::of_samples(explanations[..1].to_vec())),
        ("the best four, evenly", Ensemble::of_samples(explanations[..4].to_vec())),
        ("all 64, evenly", Ensemble::of_samples(explanations)),
        ("all 64, by the posterior", posterior),
    ] {
        let cost = net.free_energy(&ensemble);
        let [energy, back, total] =
            [cost.expected_energy, cost.bits_back, cost.total()].map(|nats| nats / LN_2);
        println!("{name:<28}{energy:>16.2}{back:>11.2}{total:>10.2}");
    }
    println!("{:<55}{:>10.2}", "−log₂ P(row)", -net.log_probability(&row)? / LN_2);
    Ok(())
}
