//! Dates and times as inputs.

use crate::support::*;

type Spelling = fn(usize, usize, usize) -> String;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// Sales follow the season, over the first 28 days of each month of two years.
fn sales(spell: Spelling) -> String {
    let line = |row: usize| {
        let day = row * 155 % 672;
        let sales =
            100.0 + 30.0 * (day as f32 * std::f32::consts::TAU / 336.0).sin() + (row % 5) as f32;
        format!("\"{}\",{sales:.1}\n", spell(2021 + day / 336, 1 + day / 28 % 12, 1 + day % 28))
    };
    String::from("day,sales\n") + &String::from_iter((0..500).map(line))
}

fn iso(year: usize, month: usize, day: usize) -> String {
    format!("{year}-{month:02}-{day:02}")
}

#[test]
fn every_spelling_gives_one_model_and_is_written_back() {
    let desk = Desk::new();
    desk.write("iso.csv", sales(iso));
    desk.ok("train nade iso.csv --epochs 2 --out iso");
    let numbers =
        |line: &str| Vec::from_iter(line[..10].split('-').map(|it| it.parse::<usize>().unwrap()));
    let drawn = Vec::from_iter(desk.ok("sample iso").lines().skip(1).map(numbers));
    let spellings: [Spelling; 10] = [
        |y, m, d| format!("{d:02}/{m:02}/{y}"),
        |y, m, d| format!("{m}/{d}/{}", y % 100),
        |y, m, d| format!("{d}.{m}.{y}"),
        |y, m, d| format!("{}/{m:02}/{d:02}", y % 100),
        |y, m, d| format!("{d:02}{}{y}", MONTHS[m - 1]),
        |y, m, d| format!("{y}-{m:02}-{d:02} 00:00:00 +0000"),
        |y, m, d| format!("{y}{m:02}{d:02}"),
        |y, m, d| format!("{} {d}, {y}", MONTHS[m - 1]),
        |y, m, d| format!("{y}-{m:02}-{d:02}T00:00:00Z"),
        |y, m, d| format!("{d:02}-{}-{y} 12:00 AM", MONTHS[m - 1]),
    ];
    for spell in spellings {
        desk.write("other.csv", sales(spell));
        desk.ok("train nade other.csv --epochs 2 --out other --force");
        assert!(desk.tensors("other") == desk.tensors("iso"), "{}", spell(2021, 2, 3));
        for (line, date) in desk.ok("sample other").lines().skip(1).zip(&drawn) {
            assert_eq!(
                line.rsplit_once(',').unwrap().0.trim_matches('"'),
                spell(date[0], date[1], date[2])
            );
        }
    }
}

#[test]
fn a_date_that_could_be_two_is_named_unless_training_settled_it() {
    let desk = Desk::new();
    desk.write("unclear.csv", sales(|y, m, d| format!("{}/{m}/{y}", 1 + d % 12)));
    let (_, notes) = desk.run("train nade unclear.csv --epochs 1 --out unclear", 0);
    assert!(notes.contains("day or its month first") && notes.contains("not an input"), "{notes}");

    let stray: Spelling = |y, m, d| if d == 9 { "unknown".into() } else { iso(y, m, d) };
    for (spell, cell) in
        [(stray, "`unknown`"), (|y, m, d| format!("{}.{m}.{}", y % 3 + 1, 10 + d), ".1.")]
    {
        desk.write("unclear.csv", sales(spell));
        let (_, notes) = desk.run("train nade unclear.csv --epochs 1 --out unclear --force", 0);
        assert!(notes.contains(cell) && notes.contains("is not a date"), "{notes}");
    }

    desk.write("american.csv", sales(|y, m, d| format!("{m}/{d}/{y}")));
    desk.ok("train nade american.csv --epochs 9 --out model");
    let scores = ["3/4/2021", "2021-03-04", "2021-04-03"].map(|date| {
        desk.write("new.csv", format!("day,sales\n{date},120\n"));
        desk.grid("score model new.csv")[0][1]
    });
    assert!(scores[0] == scores[1] && scores[0] != scores[2]);
    desk.write("new.csv", "day,sales\nsoon,120\n");
    desk.refuses("score model new.csv", 1, &["line 2", "`soon` is not a date"]);
}

#[test]
fn a_regressor_follows_the_date_and_holds_still_after_the_last() {
    let desk = Desk::new();
    desk.write("sales.csv", sales(iso));
    desk.ok("train regressor sales.csv --labels sales --out model");
    assert!(desk.json("eval model sales.csv")["rms_error"].as_f64().unwrap() < 4.0);
    desk.write("later.csv", "day\n2023-02-01\n2031-07-01\n");
    let later = desk.grid("predict model later.csv");
    assert!(later[0][1] == later[1][1] && (later[0][1] - 100.0).abs() < 12.0, "{later:?}");
}

#[test]
fn a_later_date_is_no_anomaly_and_a_missing_one_is_filled() {
    let desk = Desk::new();
    desk.write("sales.csv", sales(iso));
    desk.ok("train nade sales.csv --out model");
    desk.write("new.csv", "day,sales\n2030-01-01,76\n");
    assert!(desk.grid("score model new.csv --explain")[0][2] < 95.0);
    desk.write("gap.csv", "day,sales\n28.3.2021,131\n,131\n");
    let filled = fields(&desk.ok("fill model gap.csv"));
    assert!(filled[1][0].split('.').count() == 3 && filled[1][0].contains(".202"), "{filled:?}");
}
