use spinglass::Key;
use spinglass_runner::dataset::{Blanks, ReadOptions, load};

use crate::support::*;

const CLEAN: &str = "mass,height\n61.5,171\n80.25,-2\n";
const VALUES: [[f32; 2]; 2] = [[61.5, 171.0], [80.25, -2.0]];

#[test]
fn saved_forms_give_the_clean_table() {
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN,
        "\u{feff}My survey;\r\n;\r\nmass;height\r\n61,5;171\r\n;\r\n\r\n80,25;-2\r\n",
        "sep=;\nmass;height\n61.5;171\n80.25;−2",
        "mass\theight\r61.5\t171\r80.25\t-2\r",
        " mass , \"height\" \n 61.5 , 171 \n 80.25 , -2 \n",
        "Survey of 2024\n  mass   height\n  61.5    171 \n 80.25     -2\n",
        "\"mass\",\"height\"\n\"61,5\",\"171\"\n\"80,25\",\"-2\"\n",
        "mass,height\n61.5,171,\n80.25,-2,\n",
        ",mass,height,\n,61.5,171,\n,80.25,-2,\n",
        "mass,height\nkg,cm\n61.5,171\n80.25,-2\nTotal,169\n",
    ];
    for content in texts.map(Vec::from).into_iter().chain([utf16, gzip(CLEAN)]) {
        let shown = String::from_utf8_lossy(&content);
        let dataset = read(&content).unwrap_or_else(|error| panic!("{shown:?}: {error:#}"));
        assert_eq!(values(&dataset), VALUES, "{shown:?}");
        assert_eq!(schema_of(&dataset).unit_names(), ["mass", "height"], "{shown:?}");
    }
}

#[test]
fn only_data_is_data_where_there_are_no_names() {
    for content in [
        "61.5,171\n80.25,-2\n",
        "61,5;171\n80,25;-2\n",
        "0,1\n61.5,171\n80.25,-2\n",
        ",0,1\n0,61.5,171\n1,80.25,-2\n",
        "# 1 2\n#\n6.15e+01 1.71e+02\n#note\n8.025e+01 -2e+00\n# the end\n",
    ] {
        assert_eq!(values(&read(content).unwrap()), VALUES, "{content:?}");
    }
    for content in ["0,1\n1,1\n0,0\n", "0,1,2\n2,1,0\n0,0,1\n", "1,2,3\n4,5,6\n7,8,9\n", "5\n3\n4"]
    {
        assert_eq!(read(content).unwrap().rows(), 3, "{content:?}");
    }
}

#[test]
fn an_unnamed_first_column_is_row_names() {
    for content in [
        ",mass,height\n7,61.5,171\n3,80.25,-2\n",
        "\"\",\"mass\",\"height\"\n\"7\",61.5,171\n\"3\",80.25,-2\n",
        "\"mass\" \"height\"\n\"7\" 61.5 171\n\"3\" 80.25 -2\n",
    ] {
        let dataset = read(content).unwrap();
        assert_eq!(values(&dataset), VALUES, "{content:?}");
        assert_eq!(dataset.row_names().unwrap(), ["7", "3"]);
    }
}

#[test]
fn a_counter_is_no_input_and_a_date_is_one() {
    let rows =
        (0..9).map(|row| format!("{},2024-01-0{},{}.5\n", 20_000_001 + row, 1 + row / 2, row % 3));
    let dataset = read(format!("serial,day,level\n{}", rows.collect::<String>())).unwrap();
    assert_eq!(schema_of(&dataset).unit_names(), ["day", "level"]);
    assert_eq!(dataset.row_names().unwrap()[0], "20000001");
    assert!(dataset.notes()[0].contains("`serial` holds row numbers"));
    assert_eq!(values(&dataset)[2][0] - values(&dataset)[0][0], 86_400.0);
}

#[test]
fn a_bad_cell_is_named() {
    assert_refused(read("a;b\r\n1;2\r\n\r\n3;12,5kg\r\n4;5\r\n"), &["line 4", "`b`", "`12,5kg`"]);
    assert_refused(read("1,12kg\n3,4\n5,6\n"), &["line 1, column 2", "`12kg`"]);
    assert_refused(read("a,b\n1,2\n3,inf"), &["line 3, column `b`", "infinite"]);
    assert_refused(read("a,b\n1,2\n3\n4,5\n"), &["line 3 has 1 cell"]);
    assert_refused(read("1,2\n1,2,3\n4,5,6\n"), &["line 1 has 2 cells"]);
    assert_refused(read("a,b\n1,x\n2,\"y\n3,z\n"), &["line 3 opens a quote"]);
    assert_refused(read("a,b\n1,$5\n2,€7.50\n"), &["line 2", "`$5`", "`€7.50`"]);
    assert_refused(read("a,b\n1,none\n2,none\n3,none\n4,2.5\n5,7.5\n"), &["line 2", "`none`"]);
}

#[test]
fn ambiguous_numbers_are_refused() {
    assert_refused(read("a;b\n1,234;2\n5;3\n"), &["line 2", "`1,234`", "thousands"]);
    assert_refused(read("mass\n1,5\n2,25\n"), &["one column with decimal commas"]);
    assert_refused(read("a;b\n1.234;2,5\n5;3\n"), &["`2,5`", "`1.234`"]);
    assert_eq!(values(&read("a;b\n1,234;2,5\n").unwrap()), [[1.234, 2.5]]);
}

#[test]
fn files_without_data_are_refused() {
    assert_refused(read(""), &["empty"]);
    assert_refused(read("\n\n# nothing\n"), &["no rows"]);
    assert_refused(read("a,b\n"), &["no rows"]);
    assert_refused(read(b"GIF89a\0\0"), &["not text"]);
    assert_refused(read(&gzip(CLEAN)[..30]), &["cut short"]);
    assert_refused(load(&["digit".into()], &ReadOptions::default()), &["no such file", "digits"]);
}

#[test]
fn a_missing_value_is_never_zero() {
    let dataset = read("a,b,c\n1.5,2,3\nNA,NaN,\n,,\n,4,?\n").unwrap();
    let rows = values(&dataset);
    assert_eq!(rows.len(), 3);
    assert!(rows[1].iter().all(|value| value.is_nan()));
    assert!(dataset.notes()[0].contains("empty rows, such as line 4"));
    assert_refused(schema_of(&dataset).encode(&dataset, Blanks::Refuse), &["line 3, column `a`"]);
}

#[test]
fn flags_take_names_numbers_and_ranges() {
    let content = "a,b,c,d,Body Mass\n1,2,3,4,5\n";
    for (flag, kept) in [("2-4", [1.0, 5.0]), ("A,body_mass,3", [2.0, 4.0])] {
        assert_eq!(values(&read_with(content, &ignoring(flag)).unwrap()), [kept]);
    }
    assert_refused(read_with(content, &ignoring("e")), &["‹ignore›", "no column `e`", "`a`"]);
    assert_refused(read_with(content, &ignoring("6")), &["1 to 5"]);
    assert_refused(read_with(content, &ignoring("1-5")), &["no column is left"]);
}

#[test]
fn weights_come_from_a_column_or_a_file() {
    let folder = Folder::new();
    let weighted = |content, weights: &str| {
        let (labels, weights) = (Some("y".into()), Some(weights.into()));
        read_with(content, &ReadOptions { labels, weights, ..ReadOptions::default() })
    };
    let by_column = weighted("x,y,w\n3,a,0.5\n4,a,2\n", "w").unwrap();
    let plain = "x,y\n3,a\n4,a\n";
    let by_file = weighted(plain, &folder.file("good", "0.5\n2\n")).unwrap();
    assert_eq!((by_column.columns(), by_column.weights()), (1, Some(&[0.5, 2.0][..])));
    assert_eq!(by_file.fingerprint(), by_column.fingerprint());
    assert_ne!(by_file.fingerprint(), read("3\n4\n").unwrap().fingerprint());
    assert_refused(weighted(plain, &folder.file("short", "1\n")), &["1 weight for 2 rows"]);
    assert_refused(weighted("x,y,w\n3,a,1\n4,a,-1\n", "w"), &["line 3", "0 or more"]);
}

#[test]
fn several_files_are_stacked_by_name() {
    let folder = Folder::new();
    let sources =
        [folder.file("a", "mass,height\n61.5,171\n"), folder.file("b", "Height;Mass\n-2;80,25")];
    assert_eq!(values(&load(&sources, &ReadOptions::default()).unwrap()), VALUES);
}

#[test]
fn a_split_keeps_every_row_once() {
    let dataset = read("9\n8\n7\n6\n5\n4\n3\n2\n1\n-1\n").unwrap();
    for (fraction, held) in [(0.0, 0), (0.01, 1), (0.3, 3), (1.0, 9)] {
        let [training, held_out] =
            dataset.split(fraction, Key::new(1)).map(|rows| dataset.select(&rows));
        assert_eq!(held_out.rows(), held);
        let mut all =
            [training, held_out].map(|it| encoded(&schema_of(&dataset), &it).unwrap()).concat();
        all.sort_by(|left, right| right[0].total_cmp(&left[0]));
        assert_eq!(all, values(&dataset));
    }
}

#[test]
fn rising_numbers_far_from_those_below_are_names() {
    let rows = String::from_iter((0..9).map(|row| format!("{row},{}.5,1{row},7\n", row % 4)));
    let dataset = read(format!(",400,410,420\n{rows}")).unwrap();
    assert_eq!((dataset.rows(), schema_of(&dataset).unit_names().len()), (9, 3));
    assert_eq!(read(format!("1,2,13,14\n{rows}")).unwrap().rows(), 10);
}

#[test]
fn totals_are_skipped_only_below_everything_else() {
    assert_eq!(read("kind,x\na,1\nb,2\nTotal,3\nAverage,1.5\n").unwrap().rows(), 2);
    assert_eq!(read("kind,x\ntotal,1\npartial,2\ntotal,3\n").unwrap().rows(), 3);
}

#[test]
fn text_that_would_be_misread_is_refused() {
    assert_refused(
        read(b"x,town\n1.5,L\xf6hne\n2,L\xe4hne\n3,L\xf6hne\n"),
        &["line 2", "`town`", "UTF-8"],
    );
    assert_refused(
        read("a,x,y\n\"big,1,2\nb,3,4\nc,5,6\nnail 3\",7,8\nd,9,0\n"),
        &["line 2 opens a quote"],
    );
}
