use spinglass_runner::dataset::Blanks;

use crate::support::*;

#[test]
fn columns_are_matched_by_name() {
    let schema = schema_of(&read_with("a,label,b\n1.5,x,2\n3,x,4\n", &ignoring("label")).unwrap());
    let dataset = read_for(&schema, "B,extra,Label,A\n6,0,y,5\n").unwrap();
    assert_eq!(encoded(&schema, &dataset).unwrap(), [[5.0, 6.0]]);
    assert!(dataset.notes()[0].contains("left out column `extra`,"));
    assert_refused(read_for(&schema, "a,c\n1,2\n"), &["lacks column `b`"]);
}

#[test]
fn names_that_differ_only_in_case_stay_apart() {
    let schema = schema_of(&read("t,T\n1.5,2\n9,8\n").unwrap());
    assert_eq!(encoded(&schema, &read_for(&schema, "T,t\n6,5\n").unwrap()).unwrap(), [[5.0, 6.0]]);
}

#[test]
fn ignored_columns_may_be_present_or_absent() {
    let schema = schema_of(&read_with("1.5,9,2\n3,9,4\n", &ignoring("2")).unwrap());
    for content in ["5,9,6", "5,6", "name,column_1,column_2\n8,5,6"] {
        assert_eq!(encoded(&schema, &read_for(&schema, content).unwrap()).unwrap(), [[5.0, 6.0]]);
    }
    assert_refused(read_for(&schema, "4,3,2,1"), &["4 columns", "has 2", "‹ignore›"]);
    assert_refused(read_for(&schema, ">a\nAC\n"), &["sequences where numbers"]);
}

#[test]
fn values_must_suit_the_model() {
    let given = |training: [f32; 2], content: &str| {
        let schema = schema_of(&read(float_npy("1, 8, 8", &training.repeat(32))).unwrap());
        let rows = encoded(&schema, &read_for(&schema, [content; 32].join(",")).unwrap());
        rows.map(|rows| [[rows[0][0], rows[0][1]]])
    };
    assert_refused(given([-1.0, 1.0], "1,0"), &["spins (-1 and +1)"]);
    assert_refused(given([0.0, 1.0], "0,255"), &["line 1, column 2", "bits (0 and 1)"]);
    assert_refused(given([0.0, 0.5], "0,255"), &["(0 to 1)"]);
    assert_refused(given([0.0, 16.0], "0,255"), &["(0 to 16)"]);
    assert_refused(given([0.0, 255.0], "0,0.5"), &["(0 to 255)", "multiply"]);
    assert_eq!(given([0.0, 14.0], "0.25,16").unwrap(), [[0.25, 16.0]]);
    assert_eq!(given([0.0, 1.0], "0.25,0.5").unwrap(), [[0.25, 0.5]]);
    assert_eq!(given([-1.0, 1.0], "-0.25,1").unwrap(), [[-0.25, 1.0]]);
}

#[test]
fn an_unnamed_input_is_not_taken_for_the_unnamed_row_names() {
    let content = ",a,\nx,1.5,2.5\ny,3,4\n";
    let schema = schema_of(&read(content).unwrap());
    assert_eq!(encoded(&schema, &read_for(&schema, content).unwrap()).unwrap()[0], [1.5, 2.5]);
}

#[test]
fn a_model_of_version_1_keeps_its_markers() {
    let stored = serde_json::to_string(&schema_of(&read("c\nK\nCl\nK\n").unwrap())).unwrap();
    let old = serde_json::from_str(&stored.replace(r#""missing":"usual","#, "")).unwrap();
    let new = read_for(&old, "c\nNa\nNA\n").unwrap();
    assert_refused(old.encode(&new, Blanks::Refuse), &["line 2", "is missing"]);
}

#[test]
fn one_row_with_no_header_keeps_its_word_though_that_passes_for_a_name() {
    let training = "size,soil,mass\n1.5,clay,2.5\n2.5,loam,3.5\n3.5,clay,1.5\n4.5,loam,0.5\n";
    let schema = schema_of(&read_with(training, &ignoring("size")).unwrap());
    let named = encoded(&schema, &read_for(&schema, "soil,mass\nloam,2\n").unwrap()).unwrap();
    for row in ["9.5,loam,2\n", "loam,2\n", "loam,2,\n", "loam,2,2024-01-05\n"] {
        assert_eq!(encoded(&schema, &read_for(&schema, row).unwrap()).unwrap(), named, "{row}");
    }
}
