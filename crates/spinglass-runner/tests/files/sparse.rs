use spinglass::units::{Kind, Units};
use spinglass_runner::dataset::{Dataset, ReadOptions, Schema, load};

use crate::support::*;

const CLEAN: &str = "a 1:2 3:2\nb 2:1 3:1\na 1:4 2:4\n";

#[test]
fn documents_are_scaled_to_their_median_length() {
    let dataset = read(CLEAN).unwrap();
    assert_eq!(schema_of(&dataset).units(), Units::new(Kind::Counts { words: 3, length: 4 }, 1));
    assert_eq!(values(&dataset), [[2.0, 0.0, 2.0], [0.0, 2.0, 2.0], [2.0, 2.0, 0.0]]);
    assert_eq!(dataset.labels().unwrap().classes(), ["a", "b"]);
    let dense = read("2,0,2\n0,1,1\n4,4,0\n").unwrap();
    let (schema, _) = Schema::infer(&dense, &visible("counts")).unwrap();
    assert_eq!(encoded(&schema, &dense).unwrap(), values(&dataset));
}

#[test]
fn saved_forms_give_the_clean_counts() {
    let forms = [
        "\u{feff}# made by scikit-learn\r\na 0:2 2:2\r\n\r\nb\t1:1\t2:1\r\na 0:4.0 1:4e0",
        "a qid:1 3:2 1:2 # first\nb qid:1 2:1 3:1\na qid:2 1:3 1:1 2:4\n",
        "1:2 3:2\n2:1 3:1\n1:4 2:4\n",
    ];
    for content in forms.map(Vec::from).into_iter().chain([gzip(CLEAN)]) {
        assert_eq!(read(content).unwrap().fingerprint(), read(CLEAN).unwrap().fingerprint());
    }
}

#[test]
fn new_files_are_numbered_as_the_training_file_was() {
    let from_zero = schema_of(&read("a 0:1 2:1\n").unwrap());
    let dataset = read_for(&from_zero, "a 1:2 9:5\n").unwrap();
    assert_eq!(encoded(&from_zero, &dataset).unwrap(), [[0.0, 2.0, 0.0]]);
    assert!(dataset.notes()[0].contains("indices from 3 up"));
    assert_refused(read_for(&schema_of(&read(CLEAN).unwrap()), "a 0:1\n"), &["index 0"]);
    let folder = Folder::new();
    let sources = [folder.file("a", "a 1:1\n"), folder.file("b", "b 5:1\n")];
    assert_eq!(load(&sources, &ReadOptions::default()).unwrap().columns(), 5);
}

#[test]
fn other_values_are_real_valued_and_faults_are_named() {
    assert_eq!(
        schema_of(&read("+1 1:-0.5 2:3\n-1 2:1\n").unwrap()).units(),
        Units::new(Kind::Gaussian, 2)
    );
    let faulty = |line| {
        load(&[Folder::new().file("a.svm", format!("a 1:1\n{line}\n"))], &ReadOptions::default())
    };
    assert_refused(faulty("b 1:1 2:x"), &["line 2, column 3", "`2:x`"]);
    assert_refused(faulty("b 1:inf"), &["line 2, column 2"]);
    assert_refused(faulty("b 99999999999:1"), &["line 2", "limit"]);
}

#[test]
fn a_comment_needs_no_space_before_it() {
    let dataset = read("C# 1:2 3:2#note 5:5\nb 2:1 3:1#\nC# 1:4 2:4 #x\n").unwrap();
    assert_eq!(values(&dataset), values(&read(CLEAN).unwrap()));
    assert_eq!(dataset.labels().unwrap().classes(), ["b", "C#"]);
}

fn matrix_market(kind: &str, rest: &str) -> anyhow::Result<Dataset> {
    read(format!("%%MatrixMarket matrix {kind}\n% a comment\n{rest}"))
}

#[test]
fn scipy_and_matrix_market_files_keep_their_width() {
    let expected = [[2.0, 0.0, 2.0, 0.0], [0.0, 2.0, 2.0, 0.0], [2.0, 2.0, 0.0, 0.0]];
    for name in ["csr.npz", "csc.npz", "coo.npz"] {
        assert_eq!(values(&read_fixture(name).unwrap()), expected, "{name}");
    }
    assert_refused(read_fixture("dia.npz"), &["`dia`", "tocsr"]);
    let entries = "3 4 7\n3 1 4\n1 1 2\n2 2 1\n3 2 1\n\n1 3 2\n2 3 1\n3 2 3e0\n";
    assert_eq!(values(&matrix_market("coordinate integer general", entries).unwrap()), expected);
}

#[test]
fn a_triangle_is_mirrored_and_a_dense_matrix_runs_by_columns() {
    let same = |kind, rest, general_kind, general| {
        let [left, right] = [(kind, rest), (general_kind, general)]
            .map(|(kind, rest)| matrix_market(kind, rest).unwrap().fingerprint());
        assert_eq!(left, right, "{kind}");
    };
    let (sparse, dense) = ("coordinate real general", "array real general");
    same(
        "coordinate pattern symmetric",
        "2 2 2\n1 1\n2 1\n",
        sparse,
        "2 2 3\n1 1 1\n1 2 1\n2 1 1\n",
    );
    same("coordinate real skew-symmetric", "2 2 1\n2 1 5\n", sparse, "2 2 2\n1 2 -5\n2 1 5\n");
    same("array real symmetric", "2 2\n1\n2\n3\n", dense, "2 2\n1\n2\n2\n3\n");
    same("array real skew-symmetric", "2 2\n4\n", dense, "2 2\n0\n4\n-4\n0\n");
    let bits = matrix_market(dense, "2 3\n1\n0\n1\n0\n0\n1\n").unwrap();
    assert_eq!(values(&bits), [[1.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
}

#[test]
fn bad_matrix_market_files_are_refused() {
    let sparse = |rest| matrix_market("coordinate real general", rest);
    assert_refused(sparse("2 2 1000000000000\n1 1 1\n"), &["1 of 1000000000000", "cut short"]);
    assert_refused(sparse("4000000000 2 1\n1 1 1\n"), &["4000000000 rows"]);
    assert_refused(sparse("2 2 1\n1 1 1\n2 2 1\n"), &["promises 1"]);
    assert_refused(sparse("2 2 1\n0 1 1\n"), &["line 4", "count from 1"]);
    assert_refused(sparse("2 2 1\n1 1 x\n"), &["line 4", "`1 1 x`"]);
    assert_refused(sparse("2 2 1\n1 1 inf\n"), &["infinite"]);
    assert_refused(matrix_market("array real general", "900000000 900000\n1\n"), &["cut short"]);
    assert_refused(matrix_market("coordinate complex general", "1 1 1\n1 1 1 1\n"), &["`complex`"]);
}
