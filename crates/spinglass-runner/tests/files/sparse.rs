use spinglass::units::{Kind, Units};
use spinglass_runner::dataset::{ReadOptions, Schema, load};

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
