//! The flags that say how DATA is read.

use std::fs::File;

use crate::support::*;

const BRIEF: &str = "--epochs 1 --out m";

#[test]
fn fill_writes_in_each_columns_style_and_counts_the_cells() {
    let desk = Desk::new();
    let line = |row: usize| {
        let element = ["Na", "K"][row % 2];
        format!(
            "{element},\"$16,{}.{}0\",{}%,\"3,{}\"\n",
            100 + row,
            row % 10,
            10 + row,
            500 + 3 * row
        )
    };
    desk.write("a.csv", "e,price,cut,mass\n".to_owned() + &String::from_iter((0..40).map(line)));
    desk.ok(&format!("train rbm a.csv {BRIEF}"));
    desk.write("new.csv", "e,price,cut,mass\nNa,,,\n");
    let (filled, notes) = desk.run("fill m new.csv", 0);
    assert!(filled.contains("\nNa,\"$16,1") && filled.contains("%,\"3,5"), "{filled}");
    assert!(notes.contains("3 missing cells"), "{notes}");
    desk.write("filled.csv", filled);
    assert!(desk.run("fill m filled.csv", 0).1.contains("0 missing cells"));
}

#[test]
fn a_transposed_table_is_filled_where_it_lies() {
    let desk = Desk::new();
    let table = "s1 s2 s3 s4\nsize 1.5 -999 2.5 3.5\nhue . red red red\nwet no yes no .\n";
    desk.write("a.txt", table.replace("red red\n", "red blue\n"));
    desk.ok(&format!("train rbm a.txt --transpose --missing=-999,. {BRIEF}"));
    desk.write("b.txt", table);
    let filled = desk.ok("fill m b.txt --transpose");
    assert_eq!(filled.split_whitespace().count(), table.split_whitespace().count());
    for (before, after) in table.split([' ', '\n']).zip(filled.split([' ', '\n'])) {
        assert_eq!(before != after, ["-999", "."].contains(&before), "{filled}");
    }
    assert_eq!(desk.grid("sample m --given b.txt --transpose --steps 1").len(), 4);
}

#[test]
fn a_dash_is_standard_input() {
    let desk = Desk::new();
    desk.write("a.csv", "1,2,3\n5.5,0,2\n1,7,4\n");
    desk.refuses("train rbm a.csv", 1, &["--header yes"]);
    let piped = |words: &str| {
        let input = File::open(desk.path("a.csv")).unwrap();
        String::from_utf8(desk.command(words).stdin(input).output().unwrap().stdout).unwrap()
    };
    piped(&format!("train rbm - --header no {BRIEF}"));
    assert_eq!(piped("score m -"), desk.ok("score m a.csv"));
    assert_eq!(desk.grid("score m a.csv").len(), 3);
}

#[test]
fn rare_labels_are_not_stored_and_unknown_ones_are_named() {
    let desk = Desk::new();
    let table = |end: &str| {
        let line = |row: usize| format!("{}.5,{}{end}\n", row % 7, ["low", "high"][row % 2]);
        format!("x,label\n{}1,porphyria\n2,porphyria\n", String::from_iter((0..100).map(line)))
    };
    desk.write("a.csv", table(""));
    let (_, notes) = desk.run(&format!("train classifier a.csv --pretrain-epochs 0 {BRIEF}"), 0);
    assert!(notes.contains("2 more rows unlabelled"), "{notes}");
    assert!(!String::from_utf8_lossy(&desk.read("m")).contains("porphyria"));
    assert!(desk.run("eval m a.csv", 0).1.contains("2 of 102 rows: `porphyria`"));
    desk.write("b.csv", table("."));
    desk.refuses("eval m b.csv", 1, &["`high.`", "`low`"]);
}
