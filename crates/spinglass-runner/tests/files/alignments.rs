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

#[test]
fn stockholm_clustal_bare_lines_and_annotated_a3m_give_the_fasta_s_alignment() {
    let clean = read(">a\nAC-WKL\n>b\nMCDW-L\n").unwrap();
    let blocks = "# STOCKHOLM 1.0\n#=GS a DE one\n\na  AC..-\n#=GR a SS HH..E\nb  MCklD\n\
                  #=GC RF xx..x\n\na  WKL\nb  W-L\n//\n";
    for (name, content) in [
        ("blocks.sto", blocks),
        ("seed", "# STOCKHOLM 1.0\r\na AC.WKL\r\nb MCDW.L\r\n//"),
        ("search.sto", "# STOCKHOLM 1.0\na AC--WKL\nb MCkDW-L\n//\n"),
        (
            "clustal.aln",
            "CLUSTAL W (1.83)\n\na  AC- 2\nb  MCD 3\n    * \n\na  WKL\nb  W-L\n   * *\n",
        ),
        ("bare.aln", "AC-WKL\nMCDW-L\n"),
        ("bare.txt", "AC-WKL\r\n\r\nMCklDW-L"),
        (
            "hh.a3m",
            "#6\t1\n>ss_pred PSIPRED\nCCHHEC\n>ss_conf\n987\n012\n>a\nAC-WKL\n>b\nMCkDW-L\n\0",
        ),
        ("entry", ">a\nAC-WKL\n\0>b\nMCkDW-L\n\0"),
    ] {
        let dataset = load(&[Folder::new().file(name, content)], &ReadOptions::default()).unwrap();
        assert_eq!(dataset.fingerprint(), clean.fingerprint(), "{name}");
        let names = if name.starts_with("bare") { ["1", "2"] } else { ["a", "b"] };
        assert_eq!(dataset.row_names().unwrap(), names, "{name}");
    }
}

#[test]
fn bad_stockholm_is_refused() {
    let stockholm = |rest: &str| read(format!("# STOCKHOLM 1.0\n{rest}"));
    assert_refused(stockholm("a ACD\nb ACE\n"), &["`//`", "cut short"]);
    assert_refused(stockholm("a ACD\n//\n# STOCKHOLM 1.0\nb ACE\n//\n"), &["line 5", "second"]);
    assert_refused(
        stockholm("a AC\nb AC\nc AC\n\na D\nc D\n//\n"),
        &["line 3", "`b` has length 2"],
    );
    assert_refused(stockholm("a  A1D\n//\n"), &["line 2, column 5"]);
    assert_refused(stockholm("//\n"), &["no sequences"]);
}

#[test]
fn a_column_of_words_is_no_alignment() {
    let schema = schema_of(&read("POSITIVE\nNEGATIVE\n".repeat(5)).unwrap());
    assert_eq!(schema.units(), [Categorical(2)].into_iter().collect());
}
