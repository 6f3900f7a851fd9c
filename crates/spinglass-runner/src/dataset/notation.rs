//! Settles what the commas, points and symbols in a table's numbers mean.

use anyhow::{Result, bail};

use super::file::File;
use spinglass_data::Contents;
use spinglass_data::delimited::{Mark, Sample, Style, TextColumn};

/// The first cells that show a decimal point and a decimal comma beyond doubt, with their columns.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    point: Option<(usize, &'a Sample)>,
    comma: Option<(usize, &'a Sample)>,
}

impl<'a> Evidence<'a> {
    fn of(columns: impl Iterator<Item = (usize, &'a TextColumn)> + Clone) -> Self {
        let first = |mark| columns.clone().find_map(|(at, it)| Some((at, it.first_with(mark)?)));
        Self { point: first(Mark::Point), comma: first(Mark::Comma) }
    }

    fn is_decimal_comma(self) -> Option<bool> {
        (self.point.is_some() != self.comma.is_some()).then_some(self.comma.is_some())
    }
}

impl File {
    /// Ensures that these columns hold numbers, and gives each its final values and style. Each
    /// comes with its style in the training table, if this is a later one.
    pub fn settle_numbers(&mut self, columns: &[(usize, Option<Style>)]) -> Result<()> {
        let Contents::Sheet(sheet) = &self.contents else { return Ok(()) };
        let places = Vec::from_iter(columns.iter().map(|&(column, _)| column));
        if let Some(cell) = self.find(&places, |column| &column.first_text) {
            bail!(
                "{cell} is not a number; correct it, list it in ‹missing WORDS›, \
                 or train with ‹visible COLUMN=categorical› or ‹ignore COLUMN›"
            );
        }
        let numeric = sheet.columns.iter().enumerate().filter(|(_, column)| column.texts == 0);
        let table = Evidence::of(numeric.clone());
        let points_group = numeric.clone().any(|(_, column)| column.style.thousands == Some('.'));
        let mut settled = Vec::new();
        for &(at, trained) in columns {
            let column = &sheet.columns[at];
            self.ensure_one_symbol(at, column, trained)?;
            settled.push(self.settle(at, column, table, points_group, trained)?);
        }
        let Contents::Sheet(sheet) = &mut self.contents else { return Ok(()) };
        let again = places.iter().zip(&settled).filter(|(_, (_, thousands))| thousands.is_some());
        sheet.keep_text_of(&Vec::from_iter(again.map(|(&column, _)| column)))?;
        for (column, (style, thousands)) in places.into_iter().zip(settled) {
            sheet.columns[column].style = style;
            if let Some(mark) = thousands {
                sheet.columns[column].read_thousands(mark, &sheet.missing);
            }
        }
        Ok(())
    }

    /// A column's style, and the doubtful mark that parts thousands in it, if one does.
    /// Its own cells decide, or else the table's, or else those of the training table.
    fn settle(
        &self,
        at: usize,
        column: &TextColumn,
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
        let mut style = if column.numbers == 0 { trained } else { column.style };
        let remembered = match trained.thousands {
            Some(',') => Some(false),
            _ => trained.decimal_comma.then_some(true),
        };
        let is_english = style.symbol.is_some_and(|symbol| "$£".contains(symbol.sign));
        let shown = own.is_decimal_comma().or(table.is_decimal_comma());
        let is_comma = shown.or(remembered).or(is_english.then_some(false));
        let points_group = points_group || trained.thousands == Some('.');
        let doubtful =
            [Mark::CommaOrThousands, Mark::PointOrThousands].map(|it| column.first_with(it));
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
        Ok((style, thousands))
    }

    /// `5%` beside `0.05`, or `€5` beside `$5`, are in different units.
    fn ensure_one_symbol(
        &self,
        at: usize,
        column: &TextColumn,
        trained: Option<Style>,
    ) -> Result<()> {
        let Some(first) = &column.first_amount else { return Ok(()) };
        if let Some(odd) = &column.first_odd_amount {
            let [first, odd] = [first, odd].map(|sample| self.describe(at, sample));
            bail!("{odd} is not in the unit of {first}; write the whole column in one way");
        }
        let sign = |style: Style| style.symbol.map(|symbol| symbol.sign);
        if let Some(own) = sign(column.style)
            && trained.is_some_and(|trained| sign(trained) != Some(own))
        {
            let first = self.describe(at, first);
            bail!("{first} has a {own} that the training data lacks; write it in that data's unit");
        }
        Ok(())
    }
}
