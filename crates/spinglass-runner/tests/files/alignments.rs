use spinglass::Key;
use spinglass::units::Kind::Categorical;
use spinglass_runner::dataset::{Blanks, ReadOptions, load};

use crate::support::*;

#[test]
fn every_site_has_the_whole_alphabet() {
    for (letters, states, fourth) in [("ACDW", 21, "1_E"), ("ACGT", 5, "1_T"), ("ACGU", 5, "1_U")] {
        let schema = schema_of(&read(format!(">a\n{letters}\n")).unwrap());
        assert_eq!(schema.units(), [Categorical(states); 4].into_iter().collect());
        assert_eq!(schema.column_names()[3], fourth);
    }
}

#[test]
fn a_gap_is_a_state_and_an_unsure_letter_is_missing() {
    let dataset = read(">a\nWWWW\n>b\n-XBZ\n").unwrap();
    let row = &values(&dataset)[1];
    assert_eq!((row[20], row[..20].iter().sum::<f32>()), (1.0, 0.0));
    assert!(row[21..].iter().all(|value| value.is_nan()));
    assert_refused(
        schema_of(&dataset).encode(&dataset, Blanks::Refuse),
        &["line 3, site 2", "`X`"],
    );
}

#[test]
fn saved_forms_give_the_clean_alignment() {
    let clean = read(">a one\nAC-W\n>b\nMCDW\n").unwrap();
    for (name, content) in [
        ("wrapped.fasta", "\u{feff}>>a one\r\nAC\r\n-W*\r\n\r\n> b\r\nMC DW"),
        ("lower.fa", ">a one\nac.w\n>b\nmcdw\n"),
        ("padded.a2m", ">a one\nAC..-W\n>b\nMCklDW\n"),
        ("unpadded.A3M", "#A3M#\n>a one\nAC-W\n>b\nMCklDW\n"),
        ("insertions.txt", ">a one\nAC..-W\n>b\nMCklDW\n"),
    ] {
        let dataset = load(&[Folder::new().file(name, content)], &ReadOptions::default()).unwrap();
        assert_eq!(dataset.fingerprint(), clean.fingerprint(), "{name}");
        assert_eq!(dataset.row_names().unwrap(), ["a one", "b"], "{name}");
    }
}

#[test]
fn bad_alignments_are_refused() {
    assert_refused(read(">a\nAC\n>b\nACD\n>c\nACD\n"), &["line 1", "`a` has length 2", "align"]);
    assert_refused(read(">a\nA1\n"), &["line 2, column 2"]);
    let dna = schema_of(&read(">a\nACGT\n").unwrap());
    assert_refused(read_for(&dna, ">a\nACG\n"), &["3 sites", "has 4"]);
    assert_refused(encoded(&dna, &read_for(&dna, ">a\nACLE\n").unwrap()), &["`L`", "DNA"]);
}

#[test]
fn identical_sequences_stay_on_one_side() {
    let letters = "ACDEFGHIKL".repeat(3);
    let dataset =
        read(letters.chars().map(|it| format!(">{it}\nW{it}\n")).collect::<String>()).unwrap();
    let [training, held_out] = dataset.split(0.2, Key::new(3)).map(|rows| dataset.select(&rows));
    assert_eq!((training.rows(), held_out.rows()), (24, 6));
    let held_out = held_out.row_names().unwrap();
    assert!(training.row_names().unwrap().iter().all(|name| !held_out.contains(name)));
}
