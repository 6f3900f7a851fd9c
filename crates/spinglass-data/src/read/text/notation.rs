//! Settles what the commas, points and symbols in a table's numbers mean.

use anyhow::{Result, bail};

use super::Sample;
use crate::{Cell, Columns, Mark, Style, TypedColumn};

/// The first cells that show a decimal point and a decimal comma beyond doubt, with their columns.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    point: Option<(usize, &'a Sample)>,
    comma: Option<(usize, &'a Sample)>,
}

impl<'a> Evidence<'a> {
    fn of(columns: impl Iterator<Item = (usize, &'a TypedColumn)> + Clone) -> Self {
        let first =
            |mark| columns.clone().find_map(|(at, it)| Some((at, it.tally.first_with(mark)?)));
        Self { point: first(Mark::Point), comma: first(Mark::Comma) }
    }

    fn is_decimal_comma(self) -> Option<bool> {
        (self.point.is_some() != self.comma.is_some()).then_some(self.comma.is_some())
    }
}

impl Columns {
    /// Ensures that these columns hold numbers, and gives each its final values and style. Each
    /// comes with its style in the training table, if this is a later one.
    pub fn settle_numbers(&mut self, columns: &[(usize, Option<Style>)]) -> Result<()> {
        let places = Vec::from_iter(columns.iter().map(|&(column, _)| column));
        if let Some(cell) = self.find(&places, |tally| &tally.first_text) {
            bail!(
                "{cell} is not a number; correct it, list it in ‹missing WORDS›, \
                 or train with ‹visible COLUMN=categorical› or ‹ignore COLUMN›"
            );
        }
        let numeric = self.all.iter().enumerate().filter(|(_, column)| column.tally.texts == 0);
        let table = Evidence::of(numeric.clone());
        let points_group = numeric.clone().any(|(_, column)| column.style.thousands == Some('.'));
        let mut settled = Vec::new();
        for &(at, trained) in columns {
            let column = &self.all[at];
            self.ensure_one_symbol(at, column, trained)?;
            settled.push(self.settle(at, column, table, points_group, trained)?);
        }
        let again = places.iter().zip(&settled).filter(|(_, (_, thousands))| thousands.is_some());
        self.keep_words(&Vec::from_iter(again.map(|(&column, _)| column)))?;
        for (column, (style, thousands)) in places.into_iter().zip(settled) {
            self.all[column].style = style;
            if let Some(mark) = thousands {
                self.read_thousands(column, mark)?;
            }
        }
        Ok(())
    }

    /// Reads a column again, where the separator of each number with this `mark` parts thousands.
    fn read_thousands(&mut self, at: usize, mark: Mark) -> Result<()> {
        let missing = self.missing.clone();
        let words = self.words(at)?;
        let is_grouped = |word| matches!(missing.cell(word), Cell::Number(it) if it.mark == mark);
        let are_grouped = Vec::from_iter(words.distinct().map(is_grouped));
        let are_grouped = Vec::from_iter(words.places().map(|word| are_grouped[word]));
        let column = &mut self.all[at];
        let whole = |(value, is_grouped): (f64, bool)| {
            if is_grouped { (1000.0 * value).round() } else { value }
        };
        column.values = column.values.iter().zip(are_grouped).map(whole).collect();
        column.style.thousands = Some(if mark == Mark::CommaOrThousands { ',' } else { '.' });
        column.style.decimals = 0;
        Ok(())
    }

    /// A column's style, and the doubtful mark that parts thousands in it, if one does.
    /// Its own cells decide, or else the table's, or else those of the training table.
    fn settle(
        &self,
        at: usize,
        column: &TypedColumn,
        table: Evidence,
        points_group: bool,
        trained: Option<Style>,
    ) -> Result<(Style, Option<Mark>)> {
        let (own, trained) =
            (Evidence::of([(at, column)].into_iter()), trained.unwrap_or_default());
        let mixed = |comma: (usize, &Sample), point: (usize, &Sample)| {
            let [comma, point] = [comma, point].map(|(at, sample)| self.describe(at, sample));
            bail!(
                "{comma} has a comma, but {point} has a point; save the table with one decimal mark"
            )
        };
        if let (Some(comma), Some(point)) = (own.comma, own.point) {
            return mixed(comma, point);
        }
        let mut style = if column.known == 0 { trained } else { column.style };
        let remembered = match trained.thousands {
            Some(',') => Some(false),
            _ => trained.decimal_comma.then_some(true),
        };
        let is_english = style.symbol.is_some_and(|symbol| "$£".contains(symbol.sign));
        let shown = own.is_decimal_comma().or(table.is_decimal_comma());
        let is_comma = shown.or(remembered).or(is_english.then_some(false));
        let points_group = points_group || trained.thousands == Some('.');
        let doubtful =
            [Mark::CommaOrThousands, Mark::PointOrThousands].map(|it| column.tally.first_with(it));
        let thousands = match (is_comma, doubtful, own.comma.or(table.comma)) {
            (None, [Some(cell), _], _) => bail!(
                "{} may be a decimal or thousands; \
                 save the table with decimal points and no thousands separator",
                self.describe(at, cell)
            ),
            (Some(false), [Some(_), _], _) => Some(Mark::CommaOrThousands),
            (Some(true), [_, Some(_)], _) if points_group => Some(Mark::PointOrThousands),
            (Some(true), [_, Some(point)], Some(comma)) => return mixed(comma, (at, point)),
            _ => None,
        };
        style.decimal_comma = is_comma == Some(true) && (doubtful[1].is_none() || points_group);
        style.thousands.take_if(|it| *it == if style.decimal_comma { ',' } else { '.' });
        Ok((if column.tally.has_typed_numbers { Style::default() } else { style }, thousands))
    }

    /// `5%` beside `0.05`, or `€5` beside `$5`, are in different units.
    fn ensure_one_symbol(
        &self,
        at: usize,
        column: &TypedColumn,
        trained: Option<Style>,
    ) -> Result<()> {
        let Some(first) = &column.tally.first_amount else { return Ok(()) };
        if let Some(odd) = &column.tally.first_odd_amount {
            let [first, odd] = [first, odd].map(|sample| self.describe(at, sample));
            bail!("{odd} is not in the unit of {first}; write the whole column in one way");
        }
        let sign = |style: Style| style.symbol.map(|symbol| symbol.sign);
        if let Some(own) = sign(column.style).filter(|_| column.tally.has_typed_numbers) {
            let first = self.describe(at, first);
            bail!(
                "{first} is text with a {own}, beside cells that are numbers; make it a number too"
            );
        }
        if let Some(own) = sign(column.style)
            && trained.is_some_and(|trained| sign(trained) != Some(own))
        {
            let first = self.describe(at, first);
            bail!("{first} has a {own} that the training data lacks; write it in that data's unit");
        }
        Ok(())
    }
}
