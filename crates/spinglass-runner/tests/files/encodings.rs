//! Text files that are not UTF-8.

use encoding_rs::{Encoding, SHIFT_JIS, WINDOWS_1252};
use spinglass_runner::dataset::ReadOptions;
use spinglass_runner::{Family, Format, Options, Table, train};

use crate::support::*;

fn in_encoding(label: &str) -> ReadOptions {
    ReadOptions { encoding: Some(label.into()), ..ReadOptions::default() }
}

fn table([heading, first, second]: [&str; 3]) -> String {
    let row = |row: usize| format!("{},5;{}\r\n", row % 7, [first, second][row % 2]);
    format!("size;{heading}\r\n{}3,5;\r\n", String::from_iter((0..20).map(row)))
}

const CASES: [(&Encoding, [&str; 3]); 2] =
    [(WINDOWS_1252, ["région", "Orléans", "Nîmes"]), (SHIFT_JIS, ["都市", "東京", "表参道"])];

#[test]
fn a_named_encoding_gives_the_table_of_utf_8_and_is_kept_by_fill() -> anyhow::Result<()> {
    for (encoding, words) in CASES {
        let (text, options) = (table(words), in_encoding(encoding.name()));
        let (bytes, clean) = (encoding.encode(&text).0, read(&text)?);
        assert_refused(read(&bytes), &["not UTF-8", "‹encoding"]);
        for dataset in [read_with(&bytes, &options)?, read_with(gzip(&bytes), &options)?] {
            assert_eq!(dataset.fingerprint(), clean.fingerprint());
            assert_eq!(schema_of(&dataset).column_names(), schema_of(&clean).column_names());
        }
        let folder = Folder::new();
        let table = Table::read(folder.file("a.csv", &bytes))?.with_options(options);
        let model = train(&table, &Options { epochs: Some(1), ..Options::new(Family::Rbm) }, &())?;
        let mut filled = Vec::new();
        model.fill(&table)?.write(Format::Csv, &mut filled)?;
        let (known, guess) = filled.split_at(bytes.len() - 2);
        assert_eq!(known, &bytes[..known.len()]);
        assert!(words[1..].contains(&encoding.decode(guess).0.trim_end()), "{guess:?}");
        assert!(model.fill(&table)?.to_csv()?.contains(words[0]));
    }
    Ok(())
}

#[test]
fn a_byte_order_mark_wins_and_a_wrong_label_is_refused() -> anyhow::Result<()> {
    let text = table(CASES[0].1);
    let marked = read_with(format!("\u{feff}{text}"), &in_encoding("latin1"))?;
    assert_eq!(schema_of(&marked).column_names(), schema_of(&read(&text)?).column_names());
    assert_refused(read_with(&text, &in_encoding("ansi")), &["`ansi`", "windows-1252"]);
    assert_refused(read_with(b"a,b\n1,\xff\n", &in_encoding("shift_jis")), &["not Shift_JIS"]);
    Ok(())
}
