//! Groups of bits of which just one is on.

use crate::support::*;

const GROUPS: [std::ops::Range<usize>; 3] = [0..3, 3..6, 6..8];

/// The second group repeats the first in nine rows of ten, and the last bit is in no group.
fn trained() -> Desk {
    let desk = Desk::new();
    let row = |row: usize, noise: &[f32]| {
        let states = [row % 3, (row + usize::from(row.is_multiple_of(10))) % 3, row % 2];
        let mut bits = vec![0.0; 9];
        GROUPS.iter().zip(states).for_each(|(group, state)| bits[group.start + state] = 1.0);
        bits[8] = f32::from(noise[0] > 0.0);
        bits
    };
    desk.csv("data.csv", &rows(600, row));
    let (_, notes) = desk.run("train rbm data.csv --hidden 6 --epochs 300 --out m", 0);
    assert!(notes.contains("each of 3 groups"), "{notes}");
    desk
}

#[test]
fn samples_and_imputations_are_the_users_bits_and_keep_the_rule() {
    let desk = trained();
    let obeys = |row: &Vec<f32>| GROUPS.iter().all(|it| row[it.clone()].iter().sum::<f32>() == 1.0);
    let samples = desk.grid("sample m --count 300");
    assert!(samples.iter().all(|row| row.len() == 9 && obeys(row)));

    desk.write("blanks.csv", "0,1,0,,,,1,0,1\n0,1,0,,0,,1,0,1\n0,,0,1,,,,1,0\n");
    let filled = desk.bare_grid("fill m blanks.csv");
    assert_eq!(filled[0][3..6], [0.0, 1.0, 0.0]);
    assert!(filled.iter().all(obeys) && filled[1][4] == 0.0, "{filled:?}");
    assert!(desk.grid("sample m --given blanks.csv --count 20").iter().all(obeys));

    desk.ok("train rbm data.csv --epochs 1 --visible bernoulli --out apart");
    assert!(!desk.grid("sample apart --count 300").iter().all(obeys));
}

#[test]
fn the_likelihood_is_that_of_the_documented_energy_over_the_rows_that_keep_the_rule() {
    let desk = trained();
    let state = |number: usize| {
        let mut bits = vec![0.0; 9];
        for on in [number % 3, 3 + number / 3 % 3, 6 + number / 9 % 2] {
            bits[on] = 1.0;
        }
        bits[8] = (number / 18) as f32;
        bits
    };
    let (states, tensors) = (Vec::from_iter((0..36).map(state)), desk.tensors("m"));
    let dot = |weights: &[f32], row: &[f32]| -> f64 {
        weights.iter().zip(row).map(|(weight, bit)| f64::from(weight * bit)).sum()
    };
    let log_weight = |row: &Vec<f32>| {
        let hidden = tensors["weight"].chunks(9).zip(&tensors["hidden_bias"]);
        let each =
            hidden.map(|(weights, &bias)| (dot(weights, row) + f64::from(bias)).exp().ln_1p());
        dot(&tensors["visible_bias"], row) + each.sum::<f64>()
    };
    let log_z = states.iter().map(|row| log_weight(row).exp()).sum::<f64>().ln();
    let found = desk.json("eval m data.csv")["log_z"].as_f64().unwrap();
    assert!((found - log_z).abs() < 1e-3, "{found} for {log_z}");
}

#[test]
fn a_row_that_breaks_the_rule_is_named_and_scores_worst() {
    let desk = trained();
    desk.write("new.csv", "0,1,0,0,1,0,1,0,1\n0,1,0,0,0,1,1,0,1\n0,1,0,1,1,0,1,0,1\n");
    let (scores, notes) = desk.run("score m new.csv", 0);
    let scores = Vec::from_iter(scores.lines().skip(1).map(|it| it.parse::<f32>().unwrap()));
    assert!(scores[0] < scores[1] && scores[1] < scores[2], "{scores:?}");
    assert!(notes.contains("break that rule"), "{notes}");
}

#[test]
fn draws_for_a_group_that_is_partly_known_follow_its_probabilities() {
    let desk = trained();
    desk.write("blanks.csv", "0,1,0,,0,,1,0,1\n");
    let probability = desk.grid("fill m blanks.csv --probabilities")[0][5];
    let draws = desk.grid("sample m --given blanks.csv --count 1000");
    let share = draws.iter().map(|row| row[5]).sum::<f32>() / 1000.0;
    assert!((share - probability).abs() < 0.05, "{share} for {probability}");
}

#[test]
fn words_for_true_and_false_make_the_same_groups() {
    let desk = trained();
    let text = String::from_utf8(desk.read("data.csv")).unwrap();
    desk.write(
        "words.csv",
        "a,b,c,d,e,f,g,h,i\n".to_owned() + &text.replace('0', "False").replace('1', "True"),
    );
    desk.ok("train rbm words.csv --hidden 6 --epochs 300 --out words");
    assert!(desk.tensors("words") == desk.tensors("m"));
    for results in [desk.ok("sample words --count 50"), desk.ok("reconstruct words words.csv")] {
        let ones = |line: &str| line.split(',').take(8).filter(|it| *it == "True").count();
        assert!(results.lines().skip(1).all(|line| ones(line) == 3), "{results}");
    }
}
