//! A fully visible machine of bits or spins, from a list of its couplings or from their matrix.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Device, Tensor};
use spinglass::model::{Boltzmann, Machine};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};

use super::Fitted;
use crate::checkpoint::{Checkpoint, Metadata, Model};
use crate::dataset::{Schema, SchemaOptions, Square};
use crate::wording::quoted;
use crate::{Column, Family, Table};

/// As many as a `boltzmann` can be trained with.
const MOST_UNITS: usize = 20_000;
const LARGEST: f64 = 1e6;

impl Fitted {
    /// A `boltzmann` with the couplings and fields in a table like [that one](Self::couplings).
    /// Whatever it does not list is 0.
    pub fn import(couplings: &Table) -> Result<Self> {
        Self::import_as(couplings, None)
    }

    /// The same for a table that may not say whether its units are bits or spins. It may also be a
    /// square matrix, with the fields on its diagonal.
    pub fn import_as(couplings: &Table, units: Option<Kind>) -> Result<Self> {
        let listed = Listed::read(couplings, units).with_context(|| couplings.name())?;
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

/// By units from 0, with i ≤ j.
type Values = BTreeMap<(usize, usize), f32>;

struct Listed {
    kind: Kind,
    /// Of each unit, or empty.
    names: Vec<String>,
    values: Values,
}

impl Listed {
    fn read(table: &Table, given: Option<Kind>) -> Result<Self> {
        let (listed, [units]) =
            (table.numbers_under(&["i", "j", "value"])?, table.cells_under(["units"])?);
        let (names, values) = match listed {
            Some(numbers) => Self::from_lines(table, &numbers)?,
            None => Self::from_square(table.square()?.context(
                "it needs the columns `i`, `j` and `value` under a header, or else to be a square matrix, with as many rows as columns",
            )?)?,
        };
        ensure!(
            !names.iter().any(|name| name == "hidden 1"),
            "it has hidden units, and only a fully visible machine can be imported"
        );
        let mut seen = BTreeSet::new();
        if let Some(twice) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            bail!("two units are named {}; give each its own name, or none", quoted(twice));
        }
        Ok(Self { kind: kind_in(&units.unwrap_or_default(), given)?, names, values })
    }

    /// It is symmetric, or has one of its triangles empty.
    fn from_square(Square { size, names, cells }: Square) -> Result<(Vec<String>, Values)> {
        let cell =
            |i: usize, j: usize| Some(cells[i * size + j]).filter(|it| !it.is_nan()).unwrap_or(0.0);
        let pairs = (0..size).flat_map(|i| (i..size).map(move |j| (i, j)));
        let has_both = pairs.clone().any(|(i, j)| i != j && cell(i, j) != 0.0)
            && pairs.clone().any(|(i, j)| i != j && cell(j, i) != 0.0);
        let mut values = Values::new();
        for (i, j) in pairs {
            let (above, below) = (cell(i, j), cell(j, i));
            let value = if above == 0.0 { below } else { above };
            let place = format_args!("row {}, column {}", i + 1, j + 1);
            ensure!(value.abs() < LARGEST, "{place}: give a number under a million in size");
            ensure!(
                !has_both || (above - below).abs() <= 1e-5 * value.abs().max(1.0),
                "{place} differs from its mirror image; give a symmetric matrix, or one triangle of it"
            );
            values.extend((value != 0.0).then_some(((i, j), value as f32)));
        }
        Ok((names, values))
    }

    /// `numbers` has each line's i, j and value.
    fn from_lines(table: &Table, numbers: &[f64]) -> Result<(Vec<String>, Values)> {
        let [name_i, name_j] = table.cells_under(["name_i", "name_j"])?;
        let (mut names, mut values) = (Vec::new(), BTreeMap::new());
        for (row, &[i, j, value]) in numbers.as_chunks().0.iter().enumerate() {
            let is_unit = |it: f64| it.fract() == 0.0 && (1.0..=MOST_UNITS as f64).contains(&it);
            ensure!(
                is_unit(i) && is_unit(j),
                "row {}: number the units from 1, up to {MOST_UNITS}",
                row + 1
            );
            ensure!(
                value.abs() < LARGEST,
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
        Ok((names, values))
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

fn kind_in(cells: &[String], given: Option<Kind>) -> Result<Kind> {
    let kind = |cell: &String| match cell.to_lowercase().trim_end_matches('s') {
        "spin" => Ok(Kind::Spin),
        "bit" | "bernoulli" => Ok(Kind::Bernoulli),
        _ => bail!("its units are {}, and only bits or spins can be imported", quoted(cell)),
    };
    let listed = cells.iter().filter(|cell| !cell.is_empty()).map(kind);
    let kinds = listed.chain(given.map(Ok)).collect::<Result<Vec<_>>>()?;
    let first = *kinds.first().context("it does not say whether its units are ±1 or 0 and 1; give ‹units spin› or ‹units bit›, or add a column `units`")?;
    ensure!(
        kinds.iter().all(|&kind| kind == first),
        "both bits and spins are named; give one kind, in `units` or in ‹units›"
    );
    Ok(first)
}
