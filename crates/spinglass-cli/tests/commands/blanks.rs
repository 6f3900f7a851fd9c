//! Blanks that mean something, and tick boxes.

use crate::support::*;

/// A quarter of the people own a car, and only they have a mileage and a make. A tenth have a pet.
/// `owner` is hidden, with all that depends on it, in the rows that `hides` picks.
fn owners(hides: fn(usize) -> bool) -> String {
    let line = |(row, noise): (usize, Vec<f32>)| {
        let (owner, car) = match (noise[0] + noise[1] > 0.95, noise[2] > 0.0) {
            _ if hides(row) => ("", ",".into()),
            (true, is_van) => (
                "yes",
                format!("{:.0},{}", 90.0 + 20.0 * noise[2], if is_van { "van" } else { "saloon" }),
            ),
            (false, _) => ("no", ",".into()),
        };
        let shoe = if row % 5 == 2 { String::new() } else { format!("{:.1}", 40.0 + noise[4]) };
        let (pet, flat) =
            (if noise[3] > 1.28 { "Y" } else { "" }, if noise[5] > 0.0 { "1" } else { "" });
        format!("{:.2},{owner},{car},{pet},{shoe},{flat}\n", noise[0])
    };
    let lines = rows(1500, |_, noise| noise.to_vec()).into_iter().enumerate().map(line);
    String::from("income,owner,mileage,make,pet,shoe,flat\n") + &String::from_iter(lines)
}

#[test]
fn samples_have_blanks_by_rule_and_by_chance() {
    let desk = Desk::new();
    desk.write("owners.csv", owners(|_| false));
    desk.ok("train nade owners.csv --hidden 64,64 --out model");
    let (real, drawn) = (fields(&owners(|_| false)), fields(&desk.ok("sample model --count 4000")));
    for (column, word) in [(1, "yes"), (4, "Y"), (5, ""), (6, "1")] {
        let [real, drawn] = [&real, &drawn].map(|rows| share(rows, |row| row[column] == word));
        assert!((real - drawn).abs() < 0.03, "column {column}: {drawn} for {real}");
    }
    assert!(
        drawn.iter().all(|row| [2, 3].iter().all(|&it| row[it].is_empty() == (row[1] == "no")))
    );

    let complete = fields(&desk.ok("sample model --count 300 --complete"));
    assert!(complete.iter().all(|row| [0, 1, 2, 3, 5].iter().all(|&it| !row[it].is_empty())));
    for (filled, given) in fields(&desk.ok("fill model owners.csv")).iter().zip(&real) {
        assert!(!filled[2].is_empty() && filled[4] == given[4] && filled[6] == given[6]);
    }
}

#[test]
fn imputations_are_not_biased_by_a_column_that_is_blank_by_rule() {
    let (desk, hides) = (Desk::new(), |row: usize| row.is_multiple_of(4));
    desk.write("owners.csv", owners(hides));
    desk.ok("train nade owners.csv --hidden 64,64 --out model");
    let drawn = fields(&desk.ok("sample model --given owners.csv --count 4"));
    let hidden = Vec::from_iter(drawn.chunks(4).step_by(4).flatten().cloned());
    let [real, drawn] =
        [&fields(&owners(|_| false)), &hidden].map(|it| share(it, |row| row[1] == "yes"));
    assert!((real - drawn).abs() < 0.05, "{drawn} for {real}");
}

#[test]
fn a_bit_that_is_always_on_is_no_tick_box_where_other_bits_have_blanks_too() {
    let desk = Desk::new();
    let bit = |row: usize, column: usize, on: bool| {
        if (row + column).is_multiple_of(7) { f32::NAN } else { on.into() }
    };
    desk.csv(
        "bits.csv",
        &rows(300, |row, noise| vec![bit(row, 0, noise[0] > 0.0), bit(row, 1, true)]),
    );
    desk.ok("train nade bits.csv --hidden 16 --out model");
    assert!(desk.bare_grid("fill model bits.csv").iter().all(|row| row[1] == 1.0));
}

#[test]
fn ratings_on_one_scale_get_one_kind_of_unit() {
    let desk = Desk::new();
    let rating = |row: usize, film: usize| match (row * 7 + film) % (2 + film) {
        0 => (1 + (row / 3 + film) % 5) as f32,
        _ => f32::NAN,
    };
    desk.csv("ratings.csv", &rows(150, |row, _| (0..20).map(|film| rating(row, film)).collect()));
    desk.ok("train nade ratings.csv --epochs 1 --out model");
    let inputs = desk.json("info model")["columns"]["inputs"].clone();
    let scale = serde_json::json!([1.0, 2.0, 3.0, 4.0, 5.0]);
    let mut kept = inputs.as_array().unwrap().iter().filter(|it| it["type"] != "withheld");
    assert!(kept.all(|it| it["values"] == scale), "{inputs}");
}
