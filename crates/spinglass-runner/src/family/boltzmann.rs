//! The general Boltzmann machine, which with no hidden units is an Ising or a Potts model.

use anyhow::{Result, ensure};
use candle_nn::VarBuilder;
use spinglass::Key;
use spinglass::model::{Boltzmann, Machine};
use spinglass::rows::Rows;
use spinglass::units::Kind;

use super::machine_plan::{Architecture, INITIAL_STD_DEV, hidden_size};
use super::{About, Options, Shape, TrainingData};
use crate::Usage;

/// A step costs the cube of this, for each row and chain.
const MOST_THIRD_ORDER_COLUMNS: usize = 100;
/// A step costs the square of this, and the tables of couplings number their places in 32 bits.
const MOST_COLUMNS: usize = 20_000;

#[derive(Clone)]
pub struct General;

impl Architecture for General {
    const ABOUT: About = About {
        summary: "A Boltzmann machine: Ising or Potts couplings between bits, spins or categories",
        hidden: "The number of hidden units, or 0 for a fully visible machine",
        options: &["sampler", "chains", "order", "graph", "objective", "l1", "samples"],
        implied: &["optimizer adamw", "confabulate sample"],
        ..About::USUAL
    };

    fn start(options: &Options, data: &TrainingData, key: Key) -> Result<Machine> {
        let (visible, order) = (data.rows.units().clone(), options.order.unwrap_or(2));
        ensure!(
            visible.all(Kind::is_discrete) && !data.schema.has_grey_levels(),
            Usage(format!(
                "a boltzmann takes only bits, spins and categories{}; otherwise train an rbm, or add ‹binarize› for grey levels or ‹visible categorical› for codes",
                data.schema.advice_on_columns(Kind::is_discrete)
            ))
        );
        let columns = visible.columns() + options.hidden.iter().flatten().sum::<usize>();
        let most = if order == 3 { MOST_THIRD_ORDER_COLUMNS } else { MOST_COLUMNS };
        ensure!(
            columns <= most,
            "a boltzmann of order {order} has too many couplings past {most} columns and hidden units, and this one would have {columns}; train an rbm"
        );
        let hidden = hidden_size(options, 0, |_| (columns as f64).powi(order.into()))?;
        // Only hidden units have a symmetry to break.
        let (std_dev, device) =
            (if hidden > 0 { INITIAL_STD_DEV } else { 0.0 }, data.rows.device());
        Ok(Machine::General(Boltzmann::random(visible, hidden, order == 3, std_dev, key, device)?))
    }

    fn load(shape: &Shape, hidden: usize, tensors: VarBuilder) -> Result<Machine> {
        Ok(Machine::General(Boltzmann::load(shape.visible.clone(), hidden, tensors)?))
    }
}
