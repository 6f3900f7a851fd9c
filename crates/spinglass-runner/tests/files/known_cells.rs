//! Whatever writes a user's rows leaves their known cells as they were.

use std::fs::File;

use anyhow::Result;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use spinglass_runner::{Family, Fitted, Options, Results, Table, train};

use crate::support::*;

const ROWS: u64 = 30;
const HEADER: [&str; 4] = ["serial", "phone", "town", "mass"];

/// A model's own encoding would change every one of these columns.
fn row(number: u64) -> [String; 4] {
    let town = ["OSLO", "Oslo", "Mo i\nRana"][number as usize % 3];
    let mass = if number % 5 == 1 { String::new() } else { format!("{number}.50") };
    let serial = 4_611_686_018_427_387_905 + 77_777_777_777_777_777 * (number * 7 % ROWS);
    [serial.to_string(), format!("+00{}", 4700 + 13 * number), town.into(), mass]
}

fn saved(folder: &Folder) -> Result<(String, Fitted)> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(HEADER)?;
    (0..ROWS).try_for_each(|number| csv.write_record(row(number)))?;
    let path = folder.file("rows.csv", csv.into_inner()?);
    let options = Options { epochs: Some(1), hidden: Some(vec![2]), ..Options::new(Family::Rbm) };
    let model = train(&Table::read(&path)?, &options, &())?;
    Ok((path, model))
}

/// The results must have each row so many times in turn, and may have them all again.
fn assert_keeps_cells(results: Results, copies: u64) -> Result<()> {
    let text = results.to_csv()?;
    let records = csv::Reader::from_reader(text.as_bytes()).into_records();
    let records = records.collect::<Result<Vec<_>, _>>()?;
    assert_eq!(records.len() as u64, 2 * ROWS);
    for (number, written) in (0..).zip(records) {
        for (given, written) in row(number / copies % ROWS).iter().zip(&written) {
            assert!(given == written || (given.is_empty() && !written.is_empty()), "{written}");
        }
    }
    Ok(())
}

#[test]
fn in_several_files_that_are_filled_and_in_rows_that_are_given() -> Result<()> {
    let folder = Folder::new();
    let (path, model) = saved(&folder)?;
    assert_keeps_cells(model.fill(&Table::read_all([&path, &path])?)?, 1)?;
    assert_keeps_cells(model.sample_given(&Table::read(&path)?, 2)?, 2)
}

#[test]
fn in_parquet() -> Result<()> {
    let folder = Folder::new();
    let ((path, model), out) = (saved(&folder)?, folder.file("out.parquet", ""));
    for results in [model.fill(&Table::read(&path)?)?, model.sample_given(&Table::read(&path)?, 1)?]
    {
        results.save(&out)?;
        let file = SerializedFileReader::new(File::open(&out)?)?;
        assert_eq!(file.metadata().file_metadata().num_rows(), ROWS as i64);
        for (number, written) in (0..).zip(file.get_row_iter(None)?) {
            let [serial, phone, town, mass] = row(number);
            let cells = Vec::from_iter(written?.into_columns().into_iter().map(|(_, cell)| cell));
            assert_eq!(
                cells[..3],
                [Field::Long(serial.parse()?), Field::Str(phone), Field::Str(town)]
            );
            assert!(mass.is_empty() || cells[3] == Field::Double(mass.parse()?), "{cells:?}");
        }
    }
    Ok(())
}
