//! The couplings file, which a fully visible machine of bits or spins can also be made from.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Device, Tensor};
use spinglass::model::{Boltzmann, Gibbs, Machine};
use spinglass::units::{Kind, Units};

use super::{Fitted, Job};
use crate::checkpoint::{Checkpoint, Metadata, Model};
use crate::dataset::{CellFormat, Schema, SchemaOptions};
use crate::output::Grid;
use crate::wording::quoted;
use crate::{Column, Family, Results, Table};

/// As many as a `boltzmann` can be trained with.
const MOST_UNITS: usize = 20_000;
const KINDS: [&str; 4] = ["bernoulli", "spin", "categorical", "mixed"];

impl Fitted {
    /// A Boltzmann machine's couplings as `i`, `j` and `value`, with units numbered from 1, and then
    /// its fields as rows with i = j. Further columns have the units' names and kind, and any standard error.
    pub fn couplings(&self) -> Result<Results> {
        let model = self.model().as_couplings().ok_or_else(|| self.lacks(Job::Couplings))?;
        if model.has_triples() {
            self.monitor
                .note("These are the couplings of pairs. Export to .safetensors for the triples.");
        }
        let (mut names, errors) = (self.schema().unit_names(), model.standard_errors()?);
        names.extend((1..=self.model().code_width()).map(|unit| format!("hidden {unit}")));
        let (units, biases) = (model.units(), model.biases()?);
        let kinds = Vec::from_iter(units.each().map(|unit| kind_number(unit.kind)));
        let fields = units.each().enumerate().map(|(i, unit)| (i, i, field(&biases[unit.columns])));
        let mut cells = Vec::new();
        for (i, j, value) in
            model.pairs(self.schema().alphabet().is_some())?.into_iter().chain(fields)
        {
            let kind = if kinds[i] == kinds[j] { kinds[i] } else { KINDS.len() - 1 };
            cells.extend([
                i as f64 + 1.0,
                j as f64 + 1.0,
                f64::from(value as f32),
                i as f64,
                j as f64,
                kind as f64,
            ]);
            cells.extend(
                errors.iter().map(|errors| if i == j { f64::NAN } else { errors[i][j].into() }),
            );
        }
        let header =
            ["i", "j", "value", "name_i", "name_j", "units", "standard_error"].map(String::from);
        let header = header[..6 + usize::from(errors.is_some())].to_vec();
        let mut grid = Grid::of_numbers(header.clone(), cells.len() / header.len(), None);
        grid.outputs[3..5].fill(CellFormat::Word(names.into(), ""));
        grid.outputs[5] = CellFormat::Word(KINDS.map(String::from).into(), "");
        Ok(Results::new(grid, self.monitor.clone(), move |emit| emit(&cells)))
    }

    /// A `boltzmann` with the couplings and fields in a table like [that one](Self::couplings).
    /// Whatever it does not list is 0.
    pub fn import(couplings: &Table) -> Result<Self> {
        let listed = Listed::read(couplings).with_context(|| couplings.name())?;
        let (n, device) = (listed.names.len(), &Device::Cpu);
        // The matrix is held several times over as it is written to bytes and read back.
        let bytes = 5.0 * (n * n * size_of::<f32>()) as f64;
        crate::memory::ensure_room(
            &format!("a machine of {n} units"),
            bytes,
            "number fewer units",
        )?;
        let (mut weight, mut bias) = (vec![0f32; n * n], vec![0f32; n]);
        for (&(i, j), &value) in &listed.values {
            match i == j {
                true => bias[i] = value,
                false => (weight[i * n + j], weight[j * n + i]) = (value, value),
            }
        }
        let net = Boltzmann {
            weight: Tensor::from_vec(weight, (n, n), device)?,
            bias: Tensor::new(bias, device)?,
            triple: None,
            visible: Units::new(listed.kind, n),
            hidden: Units::from_iter([]),
        };
        let (columns, scaling) = Schema::infer(
            &listed.example()?.dataset(&SchemaOptions::default(), &())?,
            &SchemaOptions::default(),
        )?;
        ensure!(
            columns.units() == net.visible,
            "{}: the names of the units cannot be those of columns; leave them out",
            couplings.name()
        );
        let model = Model::Boltzmann(Gibbs::uniform(Machine::General(net))?);
        let metadata = Metadata::new(Family::Boltzmann, vec![0], columns);
        let checkpoint = Checkpoint { metadata, model, scaling, training: Default::default() };
        Self::from_bytes(&checkpoint.to_bytes()?, device)
    }
}

fn kind_number(kind: Kind) -> usize {
    if kind.is_binary() { kind.is_signed().into() } else { 2 }
}

/// A category has a bias for each state, and its field is their norm in the zero-sum gauge.
fn field(biases: &[f32]) -> f64 {
    let mean = biases.iter().sum::<f32>() / biases.len() as f32;
    match biases {
        &[bias] => bias.into(),
        _ => biases.iter().map(|bias| (bias - mean).powi(2)).sum::<f32>().sqrt().into(),
    }
}

struct Listed {
    kind: Kind,
    /// Of each unit, or empty.
    names: Vec<String>,
    /// By units from 0, with i ≤ j.
    values: BTreeMap<(usize, usize), f32>,
}

impl Listed {
    fn read(table: &Table) -> Result<Self> {
        let [units, name_i, name_j] = table.cells_under(["units", "name_i", "name_j"])?;
        let numbers = table.numbers_under(&["i", "j", "value"])?;
        let numbers =
            numbers.context("it needs the columns `i`, `j` and `value`, under a header")?;
        let (mut names, mut values) = (Vec::new(), BTreeMap::new());
        for (row, &[i, j, value]) in numbers.as_chunks().0.iter().enumerate() {
            let is_unit = |it: f64| it.fract() == 0.0 && (1.0..=MOST_UNITS as f64).contains(&it);
            ensure!(
                is_unit(i) && is_unit(j),
                "row {}: number the units from 1, up to {MOST_UNITS}",
                row + 1
            );
            ensure!(
                value.abs() < 1e6,
                "row {}: give a number as its value, under a million in size",
                row + 1
            );
            let (i, j, number) = (i as usize - 1, j as usize - 1, value as f32);
            let earlier = values.insert((i.min(j), i.max(j)), number);
            ensure!(
                earlier.is_none_or(|it| it == number),
                "row {}: units {} and {} have another value above; list each pair once",
                row + 1,
                i + 1,
                j + 1
            );
            names.resize(names.len().max(i.max(j) + 1), String::new());
            for (unit, given) in [(i, &name_i), (j, &name_j)] {
                let Some(name) = given.as_ref().map(|it| &it[row]).filter(|it| !it.is_empty())
                else {
                    continue;
                };
                let earlier = std::mem::replace(&mut names[unit], name.clone());
                ensure!(
                    earlier.is_empty() || earlier == *name,
                    "row {}: unit {} has another name above",
                    row + 1,
                    unit + 1
                );
            }
        }
        ensure!(
            !names.iter().any(|name| name == "hidden 1"),
            "it has hidden units, and only a fully visible machine can be imported"
        );
        let mut seen = BTreeSet::new();
        if let Some(twice) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            bail!("two units are named {}; give each its own name, or none", quoted(twice));
        }
        Ok(Self { kind: kind_in(&units.unwrap_or_default())?, names, values })
    }

    /// Two rows whose columns are these units.
    fn example(&self) -> Result<Table> {
        let states = self.kind.binary_states().context("the units are not binary")?.map(f64::from);
        let is_unnamed = |(number, name): (usize, &String)| {
            name.is_empty() || *name == format!("column_{number}") || *name == number.to_string()
        };
        if (1..).zip(&self.names).all(is_unnamed) {
            let cells = states.map(|state| vec![state; self.names.len()]).concat();
            return Table::from_array(cells, &[2, self.names.len()]);
        }
        let name = |(number, name): (usize, &String)| {
            if name.is_empty() { format!("column_{number}") } else { name.clone() }
        };
        Table::from_columns(
            (1..).zip(&self.names).map(|it| (name(it), Column::Numbers(states.to_vec()))),
        )
    }
}

fn kind_in(cells: &[String]) -> Result<Kind> {
    let kind = |cell: &String| match cell.to_lowercase().trim_end_matches('s') {
        "spin" => Ok(Kind::Spin),
        "bit" | "bernoulli" => Ok(Kind::Bernoulli),
        _ => bail!("its units are {}, and only bits or spins can be imported", quoted(cell)),
    };
    let kinds =
        cells.iter().filter(|cell| !cell.is_empty()).map(kind).collect::<Result<Vec<_>>>()?;
    let first = *kinds.first().context("it does not say whether its units are ±1 or 0 and 1; add a column `units` with `spin` or `bit`")?;
    ensure!(
        kinds.iter().all(|&kind| kind == first),
        "it has both bits and spins; give one kind in `units`"
    );
    Ok(first)
}
