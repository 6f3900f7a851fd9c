//! The check of samples, as `train`, `eval` and `report` give it.

use crate::support::*;

/// Six columns with one common cause, of which the third may be changed.
fn table(desk: &Desk, name: &str, third: fn(f32, f32) -> f32) {
    let line = |row: &Vec<f32>| {
        let mut cells = Vec::from_iter(row[1..].iter().map(|own| row[0] + 0.7 * own));
        cells[2] = third(cells[2], row[3]);
        cells.iter().map(|it| format!("{it:.3}")).collect::<Vec<_>>().join(",") + "\n"
    };
    let lines: String = rows(1000, |_, noise| noise.to_vec()).iter().map(line).collect();
    desk.write(name, format!("a,b,mass,d,e\n{lines}"));
}

#[test]
fn every_verdict_names_a_column_that_is_shifted_or_cut_loose() {
    let desk = Desk::new();
    table(&desk, "data.csv", |value, _| value);
    table(&desk, "shifted.csv", |value, _| value + 0.6);
    table(&desk, "loose.csv", |_, own| 1.22 * own);
    let (_, notes) = desk.run("train nade data.csv --out m", 0);
    assert!(notes.contains("500 samples match") && !notes.contains("warning"), "{notes}");
    let figures = desk.json("eval m data.csv");
    assert!(figures["samples_match"] == true && figures["mismatched_columns"][0].is_null());

    for name in ["shifted.csv", "loose.csv"] {
        let figures = desk.json(&format!("eval m {name}"));
        assert!(figures["samples_match"] == false && figures["mismatched_columns"][0] == "mass");
        let (_, notes) = desk.run(&format!("eval m {name}"), 0);
        let first_name = notes.split("warning: ").nth(1).and_then(|it| it.split('`').nth(1));
        assert_eq!(first_name, Some("mass"), "{notes}");
        desk.ok(&format!("report m {name} --out page.html --force"));
        let page = String::from_utf8(desk.read("page.html")).unwrap();
        assert!(page.find("samples do not match").unwrap() < page.find("its baseline").unwrap());
    }
}

#[test]
fn columns_that_are_mostly_zero_raise_no_alarm() {
    let desk = Desk::new();
    let amount = |it: &f32| if *it > 1.0 { (10.0 * it.exp()).round() } else { 0.0 };
    desk.csv("data.csv", &rows(1000, |_, noise| noise[..3].iter().map(amount).collect()));
    let (_, notes) = desk.run("train nade data.csv --out m", 0);
    assert!(notes.contains("500 samples match"), "{notes}");
}

#[test]
fn the_closing_check_draws_as_many_samples_as_asked_and_changes_no_weight() {
    let desk = Desk::new();
    table(&desk, "data.csv", |value, _| value);
    let train = |count: usize| {
        desk.run(&format!("train nade data.csv --epochs 2 --samples {count} --out m{count}"), 0).1
    };
    assert!(train(120).contains("120 samples") && !train(0).contains("samples"));
    assert!(desk.tensors("m120") == desk.tensors("m0"));
    desk.refuses("train autoencoder data.csv --samples 9 --out m", 2, &["--samples"]);
}
