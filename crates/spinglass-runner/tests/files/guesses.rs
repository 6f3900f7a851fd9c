//! A guess may cost accuracy, but never a row, a column or a known cell.

use spinglass_runner::dataset::{Dataset, ReadOptions};
use spinglass_runner::{Column, Table};

use crate::support::*;

fn table(header: &str, rows: usize, line: impl Fn(usize) -> String) -> String {
    String::from_iter(
        [header.to_owned()].into_iter().chain((0..rows).map(line)).map(|it| it + "\n"),
    )
}

/// A column `x` of numbers, and a column `c` that cycles through these cells.
fn cycling(cells: &[&str]) -> String {
    table("x,c", 24, |row| format!("{}.5,{}", row * 7 % 10, cells[row % cells.len()]))
}

fn missing(words: &[&str]) -> ReadOptions {
    let missing = Some(words.iter().map(|&word| word.into()).collect());
    ReadOptions { missing, ..ReadOptions::default() }
}

fn header(has_one: bool) -> ReadOptions {
    ReadOptions { header: Some(has_one), ..ReadOptions::default() }
}

fn incomplete_rows(dataset: &Dataset) -> usize {
    values(dataset).iter().filter(|row| row.iter().any(|value| value.is_nan())).count()
}

fn inputs(content: &str) -> Vec<String> {
    schema_of(&read(content).unwrap()).unit_names()
}

#[test]
fn a_word_is_not_missing_for_looking_like_a_marker() {
    for cells in [["Na", "K", "Cl"], ["Nan", "Null", "Ann"], ["nA", "mA", "kA"]] {
        let dataset = read(cycling(&cells)).unwrap();
        assert_eq!((incomplete_rows(&dataset), values(&dataset)[0].len()), (0, 4), "{cells:?}");
    }
    for cells in
        [["NA", "male", "female"], ["NA", "YES", "NO"], ["n/a", "EU", "US"], ["Na", "1", "2"]]
    {
        assert_eq!(incomplete_rows(&read(cycling(&cells)).unwrap()), 8, "{cells:?}");
    }
}

#[test]
fn na_beside_codes_is_refused_until_the_user_decides() {
    for cells in [["EU", "NA", "Asia"], ["EMEA", "NA", "APAC"], ["EU", "NA", "EU"]] {
        assert_refused(read(cycling(&cells)), &["line 3, column `c`", "‹missing NA›"]);
    }
    let content = cycling(&["EU", "NA", "US"]);
    assert_eq!(incomplete_rows(&read_with(&content, &missing(&["NA"])).unwrap()), 8);
    assert_eq!(read_with(&content, &ignoring("c")).unwrap().rows(), 24);
    let schema = schema_of(&read_with(&content, &missing(&[])).unwrap());
    let new = read_for(&schema, "x,c\n1,NA\n").unwrap();
    assert_eq!(encoded(&schema, &new).unwrap()[0][1..], [0.0, 1.0, 0.0]);
}

#[test]
fn listed_markers_replace_the_usual_ones_and_are_remembered() {
    let content = cycling(&[".", "-999.0", "3.5", "", "4.25", "-1.5"]);
    let dataset = read_with(&content, &missing(&["-999", "."])).unwrap();
    assert_eq!((dataset.rows(), incomplete_rows(&dataset)), (24, 12));
    let schema = schema_of(&dataset);
    for new in [Vec::from("x,c\n1,-999\n"), float_npy("1, 2", &[1.0, -999.0])] {
        assert!(encoded(&schema, &read_for(&schema, new).unwrap()).unwrap()[0][1].is_nan());
    }
    assert_refused(read_for(&schema, "x,c\n1,NA\n"), &["`NA` is not a number", "‹missing"]);
    let array = float_npy("2, 2", &[1.5, -99.9, 2.5, 3.0]);
    assert_eq!(incomplete_rows(&read_with(array, &missing(&["-99.9"])).unwrap()), 1);
}

#[test]
fn a_likely_placeholder_gets_a_note() {
    let notes = |cells: &[&str]| read(cycling(cells)).unwrap().notes().concat();
    assert!(notes(&["-999", "3", "12"]).contains("‹missing -999›"));
    assert_eq!(notes(&["99", "3", "80"]), "");
}

#[test]
fn in_memory_only_none_is_missing() {
    let words = (0..24).map(|row| ["NA", "EU", "null"].get(row % 4).map(|&word| word.into()));
    let table = Table::from_columns([("c", Column::Words(words.collect()))]).unwrap();
    let schema = planned(&table, &[]);
    let new = read_for(&schema, "c\nNA\n?\n").unwrap();
    let rows = encoded(&schema, &new).unwrap();
    assert!(rows[0] == [0.0, 1.0, 0.0] && rows[1][0].is_nan());
}

#[test]
fn an_evenly_spaced_first_row_is_a_header_or_is_refused() {
    let spectra = table("900,898,896", 20, |row| format!("0.{row}1,{}.5,0.7", row % 3));
    assert_eq!(inputs(&spectra), ["900", "898", "896"]);
    assert_eq!(read_with(&spectra, &header(false)).unwrap().rows(), 21);

    let sales =
        |row: usize| format!("{},{},{}", 1500 + 53 * row, 2600 - 47 * row, 1700 + row % 7 * 99);
    let years = table("2018,2019,2020", 20, sales);
    assert_refused(read(&years), &["line 1", "‹header yes›"]);
    let named = schema_of(&read_with(&years, &header(true)).unwrap());
    let bare = schema_of(&read_with(&years, &header(false)).unwrap());
    assert_eq!(read_for(&named, &years).unwrap().rows(), 20);
    assert_eq!(read_for(&named, "2020,2018,2019\n1,2,3\n").unwrap().rows(), 1);
    assert_eq!(read_for(&bare, &years).unwrap().rows(), 21);
}

#[test]
fn a_wild_first_row_of_new_data_is_kept() {
    let rows = table("100,200,300", 20, |row| format!("0.{row}1,{}.5,0.7", row % 3));
    let schema = schema_of(&read("a,b,c\n1.5,2,3\n2,4,1\n").unwrap());
    assert_eq!(read_for(&schema, rows).unwrap().rows(), 21);
}

#[test]
fn the_first_rows_of_data_are_never_titles() {
    let content = "seats,kind\nmany,bus\nsome,van\n2,car\nmany,bus\nsome,van\nmany,van\n";
    assert_eq!(
        (read(content).unwrap().rows(), inputs(content)),
        (6, vec!["seats".into(), "kind".into()])
    );
    assert_eq!(read("ann,,\nbob,1.5,2\ncy,3,1\n").unwrap().rows(), 3);
    assert_refused(read("who,a,b\nann,-,-\nbob,1,2\ncy,3,1\n"), &["line 2", "‹missing"]);
}

#[test]
fn rows_are_not_dropped_for_their_first_word() {
    let rated = table("rating,x", 12, |row| format!("{},{row}.5", ["Poor", "Average"][row / 6]));
    assert_eq!(read(rated).unwrap().rows(), 12);
    assert_eq!(read("brand,x\nShell,1\nEsso,2\nTotal,7\n").unwrap().rows(), 3);
    let pencil = |row: usize| format!("# {} pencil,{row}.5", row % 2);
    assert_eq!(read(table("# stock\nitem,x", 12, pencil)).unwrap().rows(), 12);
    assert_eq!(read(table("# stock", 12, pencil)).unwrap().rows(), 12);
    assert_eq!(read("x,y\n1,2.5\n# 3,4\n5,6\n").unwrap().rows(), 2);
}

#[test]
fn the_order_of_rows_changes_no_column_but_row_numbers() {
    for (step, expected) in [(1, &["price", "year"][..]), (7, &["n", "price", "year"])] {
        let line = |row: usize| {
            let row = row * step % 20;
            format!("{},{},{}", row + 1, 1000 + row * row, 1990 + row)
        };
        assert_eq!(inputs(&table("n,price,year", 20, line)), expected);
    }
}

#[test]
fn identifiers_are_nearly_all_different() {
    let trade = "Professional and scientific and technical and administrative services of group";
    let line = |row: usize| format!("{},{},{trade} {}", ["ash", "oak"][row % 2], row % 3, row % 15);
    assert_eq!(inputs(&table("name,store_id,trade", 60, line)), ["name", "store_id", "trade"]);

    let line = |row: usize| {
        let (prefix, day) = (["PC ", "", "", ""][row % 4], 20_180_401 + row % 9);
        format!("{prefix}{},u{}@example.org,{day},{row}.5", 7000 + 13 * row, row % 3)
    };
    let content = table("ticket,contact,opened,x", 40, line);
    assert_eq!(
        (read(&content).unwrap().rows(), inputs(&content)),
        (40, vec!["opened".into(), "x".into()])
    );
}

#[test]
fn codes_keep_their_leading_zeros() {
    let schema = schema_of(&read(cycling(&["94305", "02139", "00501"])).unwrap());
    assert_eq!(schema.column_names()[1..], ["c_00501", "c_02139", "c_94305"]);
    let new = read_for(&schema, "x,c\n1,2139\n").unwrap();
    assert_eq!(encoded(&schema, &new).unwrap()[0][1..], [0.0, 1.0, 0.0]);
}

#[test]
fn formatted_numbers_are_numbers() {
    for content in [
        "a,b,c,d\n18.0,\"3,504\",\"$1,200.50\",16%\n2.5,980,-$3,2.5%\n",
        "a;b;c;d\n18,0;3.504;1.200,50 €;16 %\n2,5;980;-3 €;2,5 %\n",
        "a\tb\tc\td\n18\t3 504\t£1,200.5\t16%\n2.5\t980\t(£3)\t2.5%\n",
    ] {
        let expected = [[18.0, 3504.0, 1200.5, 16.0], [2.5, 980.0, -3.0, 2.5]];
        assert_eq!(values(&read(content).unwrap()), expected, "{content}");
    }
    assert_refused(read("a,b\n1,5%\n2,0.07\n"), &["line 3", "`0.07`", "`5%`"]);
}

#[test]
fn one_new_row_is_read_in_the_training_style() {
    let schema = schema_of(&read("a,b\n1.5,\"3,504\"\n2.5,980\n").unwrap());
    let new = read_for(&schema, "a,b\n2,\"1,250\"\n").unwrap();
    assert_eq!(encoded(&schema, &new).unwrap(), [[2.0, 1250.0]]);
    assert_refused(read_for(&schema, "a,b\n2%,7\n"), &["`2%`", "training data"]);
}

#[test]
fn tables_and_arrays_are_transposed() {
    let options = ReadOptions { transpose: true, ..ReadOptions::default() };
    let numbers = [1.5, 2.0, 1.0, 4.0, 9.0, 6.5];
    let by_columns =
        Vec::from_iter([1.5f32, 4.0, 2.0, 9.0, 1.0, 6.5].map(f32::to_le_bytes).concat());
    for content in [
        Vec::from("Assay\ngene,s1,s2,s3\na,1.5,2,1\nb,4,9,6.5\n"),
        Vec::from("s1 s2 s3\na 1.5 2 1\nb 4 9 6.5\n"),
        float_npy("2, 3", &numbers),
        npy("<f4", 'F', "2, 3", &by_columns),
    ] {
        let dataset = read_with(content, &options).unwrap();
        assert_eq!(values(&dataset), [[1.5, 4.0], [2.0, 9.0], [1.0, 6.5]]);
    }
    assert_refused(read_with(">a\nAC\n", &options), &["‹transpose›"]);
}

#[test]
fn only_a_first_column_that_counts_in_order_is_row_numbers() {
    let inputs = |row: fn(usize) -> String| {
        let dataset = read(format!("a,b\n{}", String::from_iter((1..=20).map(row)))).unwrap();
        dataset.columns()
    };
    assert_eq!(inputs(|row| format!("{row},{row}.5\n")), 1);
    assert_eq!(inputs(|row| format!("{},{row}.5\n", row * 7 % 20 + 1)), 2);
    assert_eq!(inputs(|row| format!("{row}.5,{row}\n")), 2);
}

#[test]
fn ordinal_words_are_categories_however_few_the_rows() {
    let dataset = read("place,time\n1st,9.5\n2nd,9.7\n3rd,9.9\n1st,9.4\n").unwrap();
    assert_eq!(schema_of(&dataset).column_names(), ["place_1st", "place_2nd", "place_3rd", "time"]);
    assert_refused(read("mass,time\n11st,9.5\n12st,9.7\n13st,9.9\n11st,9.4\n"), &["`11st`"]);
}

#[test]
fn a_string_of_bits_on_each_line_is_a_row_of_bits() {
    let bits = read("# shots\n0110\n1000\n\n0011\n").unwrap();
    assert_eq!(values(&bits), values(&read("0,1,1,0\n1,0,0,0\n0,0,1,1\n").unwrap()));
    assert_eq!(read_for(&schema_of(&bits), "1111\n").unwrap().columns(), 4);
    let codes = read("code\n0110\n1000\n0110\n1000\n").unwrap();
    assert_eq!(read_for(&schema_of(&codes), "0110\n").unwrap().columns(), 1);
    assert_refused(read("0110\n".repeat(200) + "011\n"), &["line 201", "4 zeros and ones"]);
}

#[test]
fn a_line_of_sizes_is_named_as_the_cause() {
    let rows = "3 5\n1 0 2 2 1\n0 0 2 1 1\n2 1 0 0 1\n";
    assert_refused(read(rows), &["line 1", "sizes", "`# `"]);
    assert_eq!(read(format!("# {rows}")).unwrap().rows(), 3);
}

#[test]
fn a_note_says_how_several_axes_were_read_unless_they_are_square_pictures() {
    let notes = |shape, len| read(npy("|u1", 'C', shape, &vec![1; len])).unwrap().notes().join(" ");
    assert!(notes("2, 16, 5", 160).contains("2×16×5 is read as 2 rows of 80 values"));
    assert_eq!([notes("2, 5, 5", 50), notes("2, 80", 160)], ["", ""]);
}

#[test]
fn ranks_are_noted_as_inputs_and_name_the_rows_of_a_model_that_lacks_them() {
    let ranked = table("place,x", 20, |row| format!("{},{row}.5", row * 7 % 20 + 1));
    assert!(read(&ranked).unwrap().notes()[0].contains("`place` are learned"));
    let new =
        read_for(&schema_of(&read_with(&ranked, &ignoring("place")).unwrap()), &ranked).unwrap();
    assert_eq!(new.row_names().unwrap()[..2], ["1", "8"]);
}
