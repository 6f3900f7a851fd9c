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

#[cfg(unix)]
#[test]
fn a_file_behind_standard_input_is_never_replaced() {
    let (desk, rows) = (Desk::new(), "a,b\n1.5,2\n2.5,\n0.5,7\n");
    desk.write("a.csv", rows);
    desk.ok(&format!("train rbm a.csv {BRIEF}"));
    let mut fill = desk.command("fill m - --out a.csv --force");
    let said = fill.stdin(File::open(desk.path("a.csv")).unwrap()).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&said).contains("is an input"));
    assert_eq!(desk.read("a.csv"), rows.as_bytes());
}

#[test]
fn a_few_very_long_rows_get_a_warning_that_offers_to_transpose() {
    let desk = Desk::new();
    desk.csv(
        "a.csv",
        &rows(4, |row, _| (0..100).map(|it| f32::from(it % (row + 2) == 0)).collect()),
    );
    let said = |flags| desk.run(&format!("train rbm a.csv {BRIEF} --force {flags}"), 0).1;
    assert!(
        said("").contains("only 4 rows for 100 columns; if each column is a case, add --transpose")
    );
    assert!(!said("--transpose").contains("each column is a case"));
}

#[test]
fn a_boltzmann_names_the_columns_that_it_cannot_take() {
    let desk = Desk::new();
    let line = |row: i32| {
        format!("{},{},-{row}.25,{}\n", row % 2 * 2 - 1, row % 3 % 2 * 2 - 1, 3 * row + 1)
    };
    desk.write("a.csv", "s,t,energy,reads\n".to_owned() + &String::from_iter((0..40).map(line)));
    let train = format!("train boltzmann a.csv {BRIEF}");
    desk.refuses(&train, 2, &["`energy`, `reads`", "--ignore", "--weights"]);
    desk.ok(&format!("{train} --ignore energy --weights reads"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_machine_too_large_to_import_is_refused() {
    let desk = Desk::new();
    desk.write("a.csv", "i,j,value,units\n1,19000,0.5,spin\n");
    let import = desk.command("import a.csv --out m --threads 1");
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "ulimit -d 2000000; exec \"$@\"", "sh"]).arg(import.get_program());
    let said = limited.args(import.get_args()).current_dir(desk.path("")).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&said).contains("19000 units needs about"));
}
