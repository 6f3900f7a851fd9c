use std::fs::{self, File};

use parquet::basic::Type;
use parquet::column::page::Page;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataWriter};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use spinglass_runner::dataset::load;
use spinglass_runner::{Column, Family, Fitted, Options, Results, Table, train};

use crate::support::*;

type Reader = SerializedFileReader<File>;

fn trained(source: &str) -> Fitted {
    let options = Options { epochs: Some(1), hidden: Some(vec![2]), ..Options::new(Family::Rbm) };
    train(&Table::read(source).unwrap(), &options, &()).unwrap()
}

fn open(path: &str) -> Reader {
    Reader::new(File::open(path).unwrap()).unwrap()
}

fn saved(folder: &Folder, results: Results) -> Reader {
    let path = folder.file("out.parquet", "");
    results.save(&path).unwrap();
    open(&path)
}

fn cells(file: &Reader) -> Vec<(String, Field)> {
    file.get_row_iter(None).unwrap().flat_map(|row| row.unwrap().into_columns()).collect()
}

fn types(file: &Reader) -> Vec<(&str, Type)> {
    let columns = file.metadata().file_metadata().schema_descr().columns();
    columns.iter().map(|column| (column.name(), column.physical_type())).collect()
}

#[test]
fn every_writer_and_compression_gives_the_table_of_the_csv() {
    let clean = read_fixture("parcels.csv").unwrap();
    for name in ["parcels.parquet", "spark.parquet", "lz4.parquet", "polars.parquet"] {
        let bytes = fs::read(fixture(name)).unwrap();
        for dataset in [read(gzip(&bytes)).unwrap(), read(bytes).unwrap()] {
            assert_eq!(dataset.fingerprint(), clean.fingerprint(), "{name}");
            assert_eq!(dataset.row_names(), clean.row_names(), "{name}");
            assert_eq!(schema_of(&dataset).summary(), schema_of(&clean).summary(), "{name}");
        }
    }
}

#[test]
fn dates_decimals_and_long_integers_are_spelled_as_in_the_csv() {
    let [parquet, csv] = ["parcels.parquet", "parcels.csv"].map(|name| {
        let table = Table::read(fixture(name)).unwrap();
        trained(&fixture("parcels.csv")).fill(&table).unwrap().to_csv().unwrap()
    });
    assert_eq!(
        parquet.lines().take(2).collect::<Vec<_>>(),
        csv.lines().take(2).collect::<Vec<_>>()
    );
}

#[test]
fn fill_keeps_every_column_type_and_known_cell() {
    let model = trained(&fixture("parcels.csv"));
    for name in ["parcels.parquet", "spark.parquet", "lz4.parquet", "polars.parquet"] {
        let (folder, before) = (Folder::new(), open(&fixture(name)));
        let after = saved(&folder, model.fill(&Table::read(fixture(name)).unwrap()).unwrap());
        let [old, new] = [&before, &after].map(|file| file.metadata().file_metadata());
        assert_eq!(old.schema().get_fields(), new.schema().get_fields(), "{name}");
        assert_eq!(old.key_value_metadata(), new.key_value_metadata(), "{name}");
        assert_eq!(old.num_rows(), new.num_rows());
        for (old, new) in cells(&before).iter().zip(cells(&after)) {
            assert!(
                new.1 != Field::Null && (old.1 == Field::Null || *old == new),
                "{name}: {new:?}"
            );
        }
    }
}

#[test]
fn fill_keeps_the_order_of_a_factor_s_levels() {
    let levels = |file: &Reader| {
        let mut pages = file.get_row_group(0).unwrap().get_column_page_reader(2).unwrap();
        let Some(Page::DictionaryPage { buf, .. }) = pages.get_next_page().unwrap() else {
            panic!()
        };
        buf
    };
    let (folder, source) = (Folder::new(), fixture("parcels.parquet"));
    let filled = saved(&folder, trained(&source).fill(&Table::read(&source).unwrap()).unwrap());
    assert_eq!(levels(&filled), levels(&open(&source)));
}

#[test]
fn a_text_table_that_is_filled_into_parquet_keeps_all_its_columns() {
    let (folder, source) = (Folder::new(), fixture("parcels.csv"));
    let filled = saved(&folder, trained(&source).fill(&Table::read(&source).unwrap()).unwrap());
    let cells = cells(&filled);
    assert_eq!(cells.len(), 24 * 9);
    assert_eq!(cells[1], ("mass".into(), Field::Double(2.67)));
    assert_eq!(cells[6], ("sent".into(), Field::Str("2024-02-20".into())));
    assert_eq!(cells[17], ("order_id".into(), Field::Long((1 << 60) + 7)));
    assert!(cells.iter().all(|(_, cell)| *cell != Field::Null));
}

#[test]
fn results_have_names_and_types() {
    let (folder, source) = (Folder::new(), fixture("parcels.csv"));
    let (model, table) = (trained(&source), Table::read(&source).unwrap());
    let scores = saved(&folder, model.score(&table).unwrap());
    assert!(matches!(types(&scores)[..], [(_, Type::BYTE_ARRAY), ("score", Type::DOUBLE)]));
    assert_eq!(cells(&scores)[2].1, Field::Str("p1".into()));

    let words = |words: [&str; 2]| Column::Words(words.map(|it| Some(it.to_owned())).into());
    let columns = [
        ("count", Column::Numbers(vec![3.0, 700.0])),
        ("mass", Column::Numbers(vec![0.1, 2.0])),
        ("postcode", words(["02139", "10001"])),
        ("sold", words(["TRUE", "FALSE"])),
    ];
    let table = Table::from_columns(columns).unwrap();
    let options = Options { epochs: Some(1), ..Options::new(Family::Rbm) };
    let filled = saved(&folder, train(&table, &options, &()).unwrap().fill(&table).unwrap());
    let first = Vec::from_iter(cells(&filled).into_iter().take(4).map(|(_, cell)| cell));
    assert_eq!(
        first,
        [Field::Long(3), Field::Double(0.1), Field::Str("02139".into()), Field::Bool(true)]
    );
}

#[test]
fn lists_and_structs_are_read_and_copied() {
    let (folder, source) = (Folder::new(), fixture("nested.parquet"));
    assert_eq!(schema_of(&read_fixture("nested.parquet").unwrap()).column_names(), ["x", "at.y"]);
    let table = Table::read(&source).unwrap();
    let refused = trained(&source).fill(&table).unwrap().save(folder.file("out.parquet", ""));
    assert_refused(refused, &["`at.y`", ".csv"]);
    let of_x = trained(&folder.file("x.csv", "x\n1.5\n0.25\n"));
    let (before, after) =
        (cells(&open(&source)), cells(&saved(&folder, of_x.fill(&table).unwrap())));
    assert_eq!(before.iter().zip(&after).filter(|(old, new)| old != new).count(), 1);
}

#[test]
fn a_list_of_numbers_with_one_length_gives_a_column_for_each_item() {
    let dataset = load(&[fixture("lists.parquet")], &ignoring("until")).unwrap();
    let clean = read("point.1,point.2\n0.5,1.5\nNA,NA\n2.5,\n4.5,0.25\n").unwrap();
    assert_eq!(dataset.fingerprint(), clean.fingerprint());
    assert_eq!(schema_of(&dataset).column_names(), ["point.1", "point.2"]);
    assert!(dataset.notes().iter().any(|note| note.contains("`steps` holds uneven lists")));
    assert_eq!(read_fixture("lists.parquet").unwrap().row_names().unwrap()[0], "9999-12-31");
}

#[test]
fn lists_are_filled_as_lists_and_can_be_ignored_by_their_name() {
    let (folder, source) = (Folder::new(), fixture("lists.parquet"));
    let filled = saved(&folder, trained(&source).fill(&Table::read(&source).unwrap()).unwrap());
    let points = cells(&filled).into_iter().filter(|(name, _)| name == "point");
    let points = Vec::from_iter(points.map(|(_, list)| list.to_string()));
    assert_eq!([&points[0], &points[3]], ["[0.5, 1.5]", "[4.5, 0.25]"]);
    assert!(points[2].starts_with("[2.5, ") && !points.concat().contains("null"), "{points:?}");
    assert_refused(load(&[source], &ignoring("point,until")), &["no column is left"]);
}

#[test]
fn categories_of_any_type_are_read_as_their_values() {
    let clean = read("flag\nTrue\nFalse\nTrue\n").unwrap();
    assert_eq!(read_fixture("flags.parquet").unwrap().fingerprint(), clean.fingerprint());
}

#[test]
fn old_writers_may_count_no_rows_and_put_a_missing_dictionary_at_0() -> anyhow::Result<()> {
    let source = fixture("spark.parquet");
    let metadata = open(&source).metadata().clone();
    let (about, mut groups) = (metadata.file_metadata(), metadata.row_groups().to_vec());
    let chunks = groups.iter_mut().flat_map(|group| group.columns_mut());
    let chunk = chunks.into_iter().find(|it| it.dictionary_page_offset().is_none()).unwrap();
    *chunk = chunk.clone().into_builder().set_dictionary_page_offset(Some(0)).build()?;
    let about = FileMetaData::new(1, 0, None, None, about.schema_descr_ptr(), None);
    // A reader takes the last footer.
    let mut bytes = fs::read(&source)?;
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(about, groups)).finish()?;
    assert_eq!(read(bytes)?.fingerprint(), read_fixture("spark.parquet")?.fingerprint());
    Ok(())
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let bytes = fs::read(fixture("parcels.parquet")).unwrap();
    assert_refused(read(&bytes[..bytes.len() / 2]), &["cut short"]);
    assert_refused(read([&bytes[..40], &bytes[900..]].concat()), &["cut short"]);
}
