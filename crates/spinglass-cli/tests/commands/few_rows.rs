//! Judging a model on rows that it has not seen, where there are few to spare.

use crate::support::*;

#[test]
fn the_percentiles_of_a_small_table_hold_for_new_rows() {
    let (desk, all) = (Desk::new(), rows(1080, |_, noise| noise.to_vec()));
    desk.csv("few.csv", &all[..80].to_vec());
    desk.csv("new.csv", &all[80..].to_vec());
    for kind in ["nade", "autoencoder --epochs 200", "rbm --epochs 200"] {
        desk.ok(&format!("train {kind} few.csv --out model --force"));
        let explained = desk.grid("score model new.csv --explain");
        let [high, middle] = [99.0, 50.0].map(|mark| share(&explained, |row| row[1] > mark));
        assert!(high <= 0.04 && (0.2..0.65).contains(&middle), "{kind}: {high} and {middle}");
    }
}

#[test]
fn a_classifier_of_a_rare_label_beats_a_constant_and_eval_says_by_how_much() {
    let desk = Desk::new();
    let all = rows(5000, |_, noise| {
        [&noise[1..], &[f32::from(0.6 * noise[1] + noise[0] > 2.1)]].concat()
    });
    desk.csv("known.csv", &all[..2000].to_vec());
    desk.csv("new.csv", &all[2000..].to_vec());
    desk.ok("train classifier known.csv --labels 6 --out model");

    let said = desk.grid("predict model new.csv --probabilities");
    let pairs =
        Vec::from_iter(said.iter().zip(&all[2000..]).map(|(said, row)| (said[1], row[5] == 1.0)));
    let loss =
        |(chance, is_on): (f32, bool)| -f64::from(if is_on { chance } else { 1.0 - chance }).ln();
    let log_loss = pairs.iter().copied().map(loss).sum::<f64>() / 3000.0;
    let base = share(&pairs, |pair| pair.1);
    let constant = pairs.iter().map(|pair| loss((base, pair.1))).sum::<f64>() / 3000.0;
    let (on, off): (Vec<(f32, bool)>, Vec<_>) = pairs.iter().partition(|pair| pair.1);
    let auc = on.iter().map(|on| share(&off, |off| off.0 < on.0)).sum::<f32>() / on.len() as f32;

    let figures = desk.json("eval model new.csv");
    let figure = |name: &str| figures[name].as_f64().unwrap();
    assert!(
        (figure("log_loss") - log_loss).abs() < 1e-4
            && (figure("auc") - f64::from(auc)).abs() < 1e-3
    );
    assert!(
        log_loss < 0.95 * constant && auc > 0.72 && figure("calibration_error") < 0.02,
        "{figures}"
    );
}

#[test]
fn a_regressor_of_noise_stays_near_the_mean_and_knows_it() {
    let desk = Desk::new();
    desk.csv("noise.csv", &rows(150, |_, noise| noise.to_vec()));
    for (sizes, width) in [("", 320), ("--hidden 40", 40)] {
        desk.ok(&format!("train regressor noise.csv --labels 6 {sizes} --out model --force"));
        let outcome = &desk.json("info model")["outcome"];
        let ratio =
            outcome["figure"].as_f64().unwrap() / outcome["baseline_figure"].as_f64().unwrap();
        assert!(outcome["held_out"] == true && ratio > 0.9, "{outcome}");
        assert!(rms(desk.grid("predict model noise.csv").iter().map(|row| row[0])) < 0.4);
        assert_eq!(desk.grid("encode model noise.csv")[0].len(), width);
    }
}

#[test]
fn labels_far_from_zero_keep_their_digits_and_from_keeps_their_name() {
    let desk = Desk::new();
    let line = |row: u64| {
        format!("{0},{1},{2}\n", row * 37 % 400, 1_700_000_000 + row * 37 % 400, row % 3)
    };
    desk.write(
        "times.csv",
        String::from("step,time,other\n") + &String::from_iter((0..300).map(line)),
    );
    desk.ok("train regressor times.csv --labels time --ignore other --out model");
    assert!(desk.json("eval model times.csv")["rms_error"].as_f64().unwrap() < 5.0);
    desk.refuses(
        "train regressor times.csv --labels other --from model",
        2,
        &["`time`", "`other`"],
    );
}

#[test]
fn a_given_value_far_outside_its_range_gets_a_warning() {
    let desk = Desk::new();
    desk.write(
        "sizes.csv",
        String::from("width,height\n")
            + &String::from_iter((0..90).map(|it| format!("{it}.5,{}\n", it * 2 % 71))),
    );
    desk.ok("train nade sizes.csv --epochs 2 --out model");
    for (width, warns) in [(92, false), (400, true)] {
        desk.write("given.csv", format!("width,height\n{width},\n"));
        assert_eq!(
            desk.run("sample model --given given.csv", 0).1.contains("`width` lies far outside"),
            warns
        );
    }
}
