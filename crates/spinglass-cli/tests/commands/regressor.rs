use crate::support::*;

fn price(row: &[f32]) -> f32 {
    5000.0 + 800.0 * row[0] * row[1] + 300.0 * row[2]
}

#[test]
fn a_planted_function_is_learned_despite_missing_and_wild_labels() {
    let desk = Desk::new();
    let mut old = rows(1500, |_, noise| [&noise[..3], &[price(noise) + 50.0 * noise[3]]].concat());
    let new = old.split_off(1200);
    old.iter_mut().step_by(5).for_each(|row| row[3] = f32::NAN);
    old[1][3] = 1e12;
    desk.csv("old.csv", &old);
    desk.csv("new.csv", &new);
    desk.ok("train regressor old.csv --labels 4 --out m");
    let predictions = desk.grid("predict m new.csv").concat();
    let error = rms(predictions.iter().zip(&new).map(|(predicted, row)| predicted - row[3]));
    // No linear model can do better than 800.
    assert!(error < 250.0, "{error}");
    let figures = desk.json("eval m new.csv");
    assert!((figures["rms_error"].as_f64().unwrap() - f64::from(error)).abs() < 0.1);
    assert!(figures["r_squared"].as_f64().unwrap() > 0.9);
    desk.refuses("predict m new.csv --probabilities", 2, &["classifier"]);
    desk.refuses("train classifier old.csv --labels 4", 1, &["regressor"]);
    old.iter_mut().for_each(|row| row[3] = (row[3] / 10.0).round());
    desk.csv("old.csv", &old);
    desk.refuses("train classifier old.csv --labels 4", 1, &["quantities", "regressor"]);
}

#[test]
fn labels_are_read_as_people_write_numbers() {
    let desk = Desk::new();
    let write = |label: fn(usize) -> String| {
        let lines: String = (0..40).map(|n| format!("{};{}\n", n % 7, label(n))).collect();
        desk.write("data.csv", format!("size;price\n{lines}"));
    };
    let train =
        "train regressor data.csv --labels price --pretrain-epochs 0 --epochs 0 --out m --force";
    let spellings: [fn(usize) -> String; 2] =
        [|n| ["$1,200", "$800.00"][n % 2].into(), |n| ["1.200", "800,0"][n % 2].into()];
    for label in spellings {
        write(label);
        desk.ok(train);
        assert!((desk.grid("predict m data.csv")[0][0] - 1000.0).abs() < 0.01);
    }
    write(|n| ["1,200", "800"][n % 2].into());
    desk.refuses(train, 1, &["`1,200`", "thousands"]);
    write(|n| ["12", "cheap"][n % 2].into());
    desk.refuses(train, 1, &["`cheap`", "classifier"]);
    write(|n| (n % 9).to_string());
    desk.refuses("train regressor data.csv", 2, &["--labels"]);
}
