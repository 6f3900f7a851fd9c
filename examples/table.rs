//! Trains an RBM on a table with the command's defaults, and draws synthetic rows from it.
//!
//!     cargo run --release --example table [FILE]

use spinglass_runner::{Family, Options, Table, train};

fn main() -> anyhow::Result<()> {
    let path = std::env::args().nth(1).unwrap_or("examples/data/plants.csv".into());
    let table = Table::read(path)?;
    let model = train(&table, &Options::new(Family::Rbm), &())?;
    print!("{}", model.sample(5)?.to_csv()?);
    Ok(())
}
