use spinglass::units::Kind::{Bernoulli, Categorical, Gaussian};
use spinglass_runner::Table;
use spinglass_runner::dataset::{ReadOptions, load};

use crate::support::*;

#[test]
fn numbers_answers_and_categories_each_get_their_own_kind_of_unit() {
    let dataset = read(
        "size,ok,tested,hue\n1.5,yes,TRUE,Red\n2,NO,FALSE,blue\n9,Yes,,RED \n3,no,TRUE,green\n",
    )
    .unwrap();
    let schema = schema_of(&dataset);
    assert_eq!(
        schema.units(),
        [Gaussian, Bernoulli, Bernoulli, Categorical(3)].into_iter().collect()
    );
    assert_eq!(schema.column_names()[1..], ["ok", "tested", "hue_blue", "hue_green", "hue_Red"]);
    assert_eq!(values(&dataset)[0], [1.5, 1.0, 1.0, 0.0, 0.0, 1.0]);
    let new = read_for(&schema, "hue,tested,ok,size\nGREEN,0,y,4\n").unwrap();
    assert_eq!(encoded(&schema, &new).unwrap(), [[4.0, 1.0, 0.0, 0.0, 1.0, 0.0]]);
}

#[test]
fn short_words_keep_their_case() {
    let schema = schema_of(&read("gene,x\nAA,1.5\nAa,2\naa,3\nAa,4\n").unwrap());
    assert_eq!(schema.column_names()[..3], ["gene_AA", "gene_Aa", "gene_aa"]);
}

#[test]
fn a_table_of_words_alone_is_read_with_or_without_a_header() {
    let rows = "room 1,wet\nroom 2,dry\nroom 1,dry\nroom 2,wet\n";
    for top in ["", "place,state\n", "Survey of 2024\n\nplace,state\n", "Survey,\nplace,state\n"] {
        let dataset = read(format!("{top}{rows}")).unwrap();
        assert_eq!(values(&dataset)[..2], [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 1.0, 0.0]], "{top:?}");
        assert_eq!(dataset.rows(), 4, "{top:?}");
    }
}

#[test]
fn years_can_be_names() {
    let dataset = read("country,2019,2020\nChad,1.5,2\nPeru,3,4\n").unwrap();
    assert_eq!(schema_of(&dataset).unit_names(), ["2019", "2020"]);
}

#[test]
fn identifiers_and_free_text_are_no_input_unless_a_flag_names_them() {
    let line = |row: usize| {
        format!(
            "real,{},Seen on day {} by the gate,{},{}\n",
            row / 2,
            row % 25,
            row % 7,
            ["18-25", "26-40"][row % 2]
        )
    };
    let text =
        format!("source,patientId,remark,dose,age\n{}", String::from_iter((0..30).map(line)));
    let sources = [Folder::new()].map(|folder| (folder.file("a.csv", &text), folder));
    let sources = std::slice::from_ref(&sources[0].0);
    let dataset = load(sources, &ReadOptions::default()).unwrap();
    assert_eq!(schema_of(&dataset).unit_names(), ["dose", "age"]);
    assert_eq!(dataset.row_names().unwrap()[..3], ["0", "0", "1"]);
    assert!(
        dataset.notes()[0].contains("only one word") && dataset.notes()[2].contains("free text")
    );
    let forced = planned(&Table::read_all(sources).unwrap(), &["remark=categorical"]);
    // Five remarks recur, and the rest are pooled.
    assert_eq!(forced.units().columns(), 5 + 1 + 1 + 2);
}

#[test]
fn words_past_the_thousand_commonest_are_pooled() {
    let town = |row: usize| if row.is_multiple_of(2) { 7 } else { row / 2 % 5000 };
    let lines = (0..40_000).map(|row| format!("town{},1.5\n", town(row)));
    let names = schema_of(&read(String::from_iter(lines)).unwrap()).column_names();
    assert_eq!((names.len(), &*names[1000]), (1002, "1_(other)"));
    assert!(names.contains(&"1_town7".into()));
}

#[test]
fn a_column_headed_label_is_no_input_and_is_found_again() {
    let dataset = read("a,Label,b\n1.5,20000001,2\n3,20000002,4\n5,,6\n").unwrap();
    let (schema, labels) = (schema_of(&dataset), dataset.labels().unwrap());
    assert_eq!(
        (schema.unit_names(), labels.classes()),
        (vec!["a".into(), "b".into()], vec!["20000001".into(), "20000002".into()])
    );
    assert_eq!(labels.labelled_rows(), [0, 1]);
    for content in ["b,a,label\n1,2,x\n", "2,x,1\n2,x,1\n"] {
        assert_eq!(
            read_for(&schema, content).unwrap().labels().unwrap().of(0),
            Some("x"),
            "{content}"
        );
    }
}

#[test]
fn a_file_of_labels_is_matched_by_name_or_else_line_by_line() {
    let folder = Folder::new();
    let labels = |content: &str| {
        let options =
            ReadOptions { labels: Some(folder.file("labels", content)), ..ReadOptions::default() };
        let dataset = read_with("name,x\n1.png,1.5\n10.png,2\n2.png,3\n", &options)?;
        anyhow::Ok([0, 1, 2].map(|row| dataset.labels().unwrap().of(row).unwrap_or("-")).join(" "))
    };
    for content in [
        "file,kind\n2.png,b\n1.png,a\n",
        "2,b\n1,a\n7,c\n",
        "kind\na\n\"\"\nb\n",
        "kind\na\n\nb\n",
        "a\nNA\nb",
    ] {
        assert_eq!(labels(content).unwrap(), "a - b", "{content:?}");
    }
    assert_refused(labels("label\na\nb\n"), &["2 labels for 3 rows"]);
    assert_refused(labels("cod, Gadus\ncod, Gadus\neel, Anguilla\n"), &["quotes"]);
}
