//! Finds the repeated identifiers of a table, by which several rows are one person's.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use spinglass_data::{Columns, FEW_WORDS};

use super::role::{Role, is_headed_id};

/// The pairs of rows by which two columns are compared.
const MOST_PAIRS: usize = 2000;
/// The share of chance's disagreements that may remain, as typing errors do.
const MOST_SLIPS: f64 = 0.1;
/// Two rows at random agree this seldom on a column with many values.
const SELDOM: f64 = 0.15;
/// With this many values, and again with at most this many rows each, weaker evidence will do.
const CROWD: f64 = 30.0;
const FEW_ROWS: f64 = 10.0;
const WORDS_FOR_PEOPLE: [&str; 10] = [
    "client",
    "customer",
    "employee",
    "name",
    "participant",
    "patient",
    "person",
    "student",
    "subject",
    "user",
];
/// Shorter numbers may well be amounts or years.
const SHORTEST_SERIAL: f64 = 100_000.0;

pub struct Keys {
    /// The repeated identifiers, and the columns of words that match one of them one to one.
    pub identifiers: BTreeSet<usize>,
    /// The one that says whose each row is.
    pub group: Option<usize>,
}

impl Keys {
    /// Among the `offered` columns, unless the user has `named` the group's.
    pub fn find(table: &Columns, roles: &[Role], offered: &[usize], named: Option<usize>) -> Self {
        let search = Search { table, roles, offered };
        let suspects = offered.iter().copied().filter(|&column| search.may_be_key(column));
        let suspects = suspects.map(|column| Repeats::of(table, column));
        let mut keys = Vec::from_iter(suspects.filter(|repeats| search.is_key(repeats)));
        // A name that is spelled in several ways has more values than its person's number.
        let bonus = |key: &Repeats| 1 + usize::from(is_headed_id(table, key.column));
        keys.sort_by_key(|key| Reverse(bonus(key) * key.repeated));
        keys.splice(..0, named.map(|column| Repeats::of(table, column)));
        let Some(people) = keys.first() else {
            return Self { identifiers: BTreeSet::new(), group: None };
        };
        // A diagnosis may go with its code, but it is what people share.
        let is_shared = |key: &Repeats| {
            !search.is_declared(key.column)
                && key.distinct < people.distinct
                && people.agreement(table, key.column).is_some()
        };
        let mut identifiers = BTreeSet::new();
        for key in keys.iter().filter(|key| !is_shared(key)) {
            identifiers.insert(key.column);
            identifiers.extend(offered.iter().filter(|&&other| search.are_twins(key, other)));
        }
        Self { identifiers, group: Some(people.column) }
    }
}

struct Search<'a> {
    table: &'a Columns,
    roles: &'a [Role],
    offered: &'a [usize],
}

impl Search<'_> {
    /// Whether its heading or its form already says that it holds identifiers.
    fn is_declared(&self, column: usize) -> bool {
        self.roles[column] == Role::Names
            || is_headed_id(self.table, column)
            || (self.is_headed_person(column) && self.is_nominal(column))
    }

    /// Whether its heading is a word such as `patient`, alone or before `id` or `name`.
    fn is_headed_person(&self, column: usize) -> bool {
        let heading = self.table.headings().name(column).unwrap_or("").to_lowercase();
        let stem = heading.strip_suffix("id").or(heading.strip_suffix("name"));
        let stem = stem.filter(|it| !it.is_empty()).unwrap_or(&heading);
        WORDS_FOR_PEOPLE.contains(&stem.trim_end_matches([' ', '_', '-', '.']))
    }

    /// Under a heading such as `patient_id`, even a few values are people.
    fn is_certain(&self, column: usize) -> bool {
        self.is_headed_person(column)
            && is_headed_id(self.table, column)
            && self.table.headings().name(column).is_some_and(|it| !it.eq_ignore_ascii_case("name"))
    }

    fn may_be_key(&self, column: usize) -> bool {
        let own = &self.table.all[column];
        let may_repeat = own.distinct_words.is_none_or(|it| it > FEW_WORDS && it < own.known);
        self.is_certain(column)
            || (may_repeat && (self.is_declared(column) || self.is_nominal(column)))
    }

    /// Whether it holds words, or serial numbers: long, of one length, and seldom round.
    fn is_nominal(&self, column: usize) -> bool {
        let own = &self.table.all[column];
        let known = || own.values.iter().filter(|value| !value.is_nan());
        let length = |value: f64| value.log10() as u32;
        let first = known().next().map(length);
        match self.roles[column] {
            Role::Numbers => {
                known().all(|value| {
                    value >= SHORTEST_SERIAL && !is_unix_time(value) && Some(length(value)) == first
                }) && own.is_integers()
                    && 2 * known().filter(|value| value % 10.0 == 0.0).count() < own.known
            }
            role => matches!(role, Role::Words | Role::Codes | Role::FreeText | Role::Names),
        }
    }

    fn is_key(&self, key: &Repeats) -> bool {
        if key.repeated == 0 || key.effective_values() <= FEW_WORDS as f64 {
            return key.repeated > 2 && self.is_certain(key.column);
        }
        // How often any two rows agree, for each column on which those of one value do.
        let chances = |counts_twins: bool| {
            let others = self.offered.iter().copied().filter(move |&other| {
                other != key.column && (counts_twins || !self.are_twins(key, other))
            });
            others.filter_map(|other| key.agreement(self.table, other))
        };
        let has_few_rows = key.rows_each <= key.effective_values();
        let is_crowd = key.effective_values() >= CROWD;
        match self.roles[key.column] {
            Role::Names => true,
            _ if self.is_certain(key.column) => true,
            _ if self.is_declared(key.column) => {
                has_few_rows || chances(false).any(|it| it < SELDOM)
            }
            // Numbers that repeat by chance agree on whatever is worked out from them.
            Role::Numbers if key.rows_each < 2.0 => false,
            _ if is_crowd && key.rows_each <= FEW_ROWS => {
                key.is_even() || chances(true).next().is_some()
            }
            _ => has_few_rows && chances(false).any(|chance| is_crowd || chance < SELDOM),
        }
    }

    /// Two people may have one name, so a twin may have somewhat fewer values.
    fn are_twins(&self, key: &Repeats, other: usize) -> bool {
        key.agreement(self.table, other).is_some()
            && self.is_nominal(other)
            && 5 * Repeats::of(self.table, other).distinct >= 4 * key.distinct
    }
}

/// In seconds or milliseconds, from 2001 to 2033.
fn is_unix_time(value: f64) -> bool {
    (1e9..2e9).contains(&value) || (1e12..2e12).contains(&value)
}

/// How the values of one column recur.
struct Repeats {
    column: usize,
    known: usize,
    distinct: usize,
    /// The values that more than one row has.
    repeated: usize,
    /// The mean number of rows that have a row's value.
    rows_each: f64,
    /// Some pairs of rows with one value.
    pairs: Vec<[usize; 2]>,
}

impl Repeats {
    fn of(table: &Columns, column: usize) -> Self {
        let (mut seen, mut pairs) = (HashMap::<u64, (usize, usize)>::new(), Vec::new());
        for row in 0..table.rows() {
            let Some(value) = table.identity(column, row) else { continue };
            let (count, last) = seen.entry(value).or_default();
            pairs.extend((*count > 0).then_some([*last, row]));
            (*count, *last) = (*count + 1, row);
        }
        let counts = || seen.values().map(|&(count, _)| count);
        let known: usize = counts().sum();
        Self {
            column,
            known,
            distinct: seen.len(),
            repeated: counts().filter(|&count| count > 1).count(),
            rows_each: counts().map(|count| count * count).sum::<usize>() as f64 / known as f64,
            pairs: pairs.iter().copied().step_by(1 + pairs.len() / MOST_PAIRS).collect(),
        }
    }

    /// As many values as would agree as often, if they were equally common.
    fn effective_values(&self) -> f64 {
        self.known as f64 / self.rows_each
    }

    /// Whether each value has nearly as many rows as any other, as in a study. The ratio of their
    /// variance to their mean would be 1 by chance.
    fn is_even(&self) -> bool {
        let mean = self.known as f64 / self.distinct as f64;
        mean >= 2.0 && self.rows_each - mean < 0.25
    }

    /// If rows with one value agree on another column, how often any two rows do.
    fn agreement(&self, table: &Columns, other: usize) -> Option<f64> {
        let (mut counts, mut slips) = (HashMap::<u64, f64>::new(), 0.0);
        for rows in &self.pairs {
            let [Some(first), Some(second)] = rows.map(|row| table.identity(other, row)) else {
                continue;
            };
            *counts.entry(first).or_default() += 1.0;
            slips += f64::from(first != second);
            if slips > MOST_SLIPS * self.pairs.len() as f64 {
                return None;
            }
        }
        let pairs: f64 = counts.values().sum();
        let chance = counts.values().map(|count| count * count).sum::<f64>() / pairs.powi(2);
        let by_chance = pairs * (1.0 - chance);
        (by_chance * MOST_SLIPS >= 1.0 && slips <= MOST_SLIPS * by_chance).then_some(chance)
    }
}
