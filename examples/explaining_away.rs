//! A truck or an earthquake can make the house jump. Once it has, each explains the other away.
//!
//!     cargo run --release --example explaining_away

use spinglass::Key;
use spinglass::graph::{BeliefNet, Ensemble};

const DRAWS: u64 = 20_000_000;

fn main() -> spinglass::Result<()> {
    let net = BeliefNet::new(
        &[("truck", -10.0), ("earthquake", -10.0), ("jump", -20.0)],
        &[("truck", "jump", 20.0), ("earthquake", "jump", 20.0)],
    )?;
    let (truck, earthquake, jump) =
        (net.unit("truck")?, net.unit("earthquake")?, net.unit("jump")?);
    let (jumped, key) = (net.evidence(&[("jump", true)])?, Key::new(0));
    let survivors: Vec<_> = (0..DRAWS)
        .map(|draw| net.sample(key.fold(0).fold(draw)))
        .filter(|state| state[jump])
        .collect();
    println!("Generating and rejecting keeps 1 draw in {}.", DRAWS / survivors.len() as u64);
    println!("Exactly, it is 1 in {:.0}.\n", (-net.log_probability(&jumped)?).exp());

    println!("{:<22}{:>12}{:>12}{:>12}{:>12}", "", "neither", "truck", "earthquake", "both");
    let show = |name: &str, ensemble: Ensemble| {
        let chance =
            |causes| ensemble.mean(|state| f64::from((state[truck], state[earthquake]) == causes));
        let chances = [(false, false), (true, false), (false, true), (true, true)].map(chance);
        println!("{name:<22}{}", chances.map(|chance| format!("{chance:>12.6}")).concat());
    };
    show("prior", net.posterior(&net.evidence(&[])?, key));
    show("posterior, exact", net.posterior(&jumped, key));
    // A chain trades one cause for the other once in 5,500 sweeps, so short ones keep their first.
    show("by Gibbs, 10 sweeps", net.sampled_posterior(&jumped, 1000, 10, key.fold(1)));
    show("by Gibbs, 30,000", net.sampled_posterior(&jumped, 1000, 30_000, key.fold(2)));
    show("by rejecting", Ensemble::of_samples(survivors));
    Ok(())
}
