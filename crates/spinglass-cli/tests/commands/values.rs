//! Whatever is written for a column is a value that the column can hold.

use std::collections::BTreeMap;

use crate::support::*;

const RBM: &str = "rbm --hidden 8 --epochs 150 --steps 2";
const AUTOENCODER: &str = "autoencoder --pretrain-epochs 5 --epochs 60";

type Columns = BTreeMap<String, Vec<String>>;

/// A table whose lines `make` builds from each one's number and six normal numbers.
fn desk_with(header: &str, len: usize, make: impl Fn(usize, &[f64]) -> String) -> Desk {
    let noise = rows(len, |_, noise| noise.to_vec());
    let lines = noise.iter().enumerate().map(|(row, noise)| {
        make(row, &Vec::from_iter(noise.iter().map(|&it| f64::from(it)))) + "\n"
    });
    let desk = Desk::new();
    desk.write("data.csv", format!("{header}\n") + &String::from_iter(lines));
    desk
}

fn columns(text: &str) -> Columns {
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
    let column = |place: usize| lines[1..].iter().map(|line| line[place].to_owned()).collect();
    lines[0].iter().enumerate().map(|(place, &name)| (name.to_owned(), column(place))).collect()
}

fn given(desk: &Desk) -> Columns {
    columns(str::from_utf8(&desk.read("data.csv")).unwrap())
}

fn numbers(cells: &[String]) -> Vec<f64> {
    cells.iter().filter(|cell| !cell.is_empty()).map(|cell| cell.parse().unwrap()).collect()
}

/// What `fill` wrote in the empty cells of one column.
fn fills(desk: &Desk, name: &str) -> Vec<f64> {
    let (before, after) = (given(desk), columns(&desk.ok("fill m data.csv")));
    let cells = before[name].iter().zip(&after[name]).filter(|(before, _)| before.is_empty());
    cells.map(|(_, after)| after.parse().unwrap()).collect()
}

/// The largest difference between two distribution functions: Kolmogorov and Smirnov's statistic.
fn distance(first: &[f64], second: &[f64]) -> f64 {
    let share = |values: &[f64], bound| {
        values.iter().filter(|&&it| it <= bound).count() as f64 / values.len() as f64
    };
    first
        .iter()
        .chain(second)
        .map(|&at| (share(first, at) - share(second, at)).abs())
        .fold(0.0, f64::max)
}

fn unless(is_missing: bool, cell: String) -> String {
    if is_missing { String::new() } else { cell }
}

#[test]
fn skewed_whole_and_mostly_zero_columns_keep_their_sign_digits_and_distribution() {
    let desk = desk_with("income,children,gains,rent,debt", 300, |row, z| {
        let gains = if z[2] > 1.28 { (8.0 + z[3]).exp() } else { 0.0 };
        let cells = [
            format!("{:.0}", (10.0 + 1.5 * z[0]).exp()),
            format!("{:.0}", (1.3 * z[1]).max(0.0)),
            format!("{gains:.0}"),
            format!("{:.2}", (6.0 + 0.3 * z[0] + 0.2 * z[4]).exp()),
            format!("{:.0}", -25.0 * (2.0 + z[5]).exp().ceil()),
        ];
        Vec::from_iter(
            cells.into_iter().enumerate().map(|(place, it)| unless(row % 11 == place, it)),
        )
        .join(",")
    });
    let real = given(&desk);
    for job in ["autoencoder", RBM] {
        desk.ok(&format!("train {job} data.csv --out m --force"));
        desk.ok("encode m data.csv --out codes.csv --force");
        let draws = ["sample m --count 2000", "sample m --given data.csv"];
        let means = ["fill m data.csv", "reconstruct m data.csv", "decode m codes.csv"];
        for command in means.iter().chain(draws.iter().filter(|_| job == RBM)) {
            let made = columns(&desk.ok(command));
            for (name, step) in
                [("income", 1.0), ("children", 1.0), ("gains", 1.0), ("rent", 0.01), ("debt", 25.0)]
            {
                let (real, made) = (numbers(&real[name]), numbers(&made[name]));
                let [low, high] =
                    [f64::min, f64::max].map(|pick| real.iter().copied().fold(f64::NAN, pick));
                let is_possible = |it: &f64| {
                    (low..=high).contains(it) && (it / step - (it / step).round()).abs() < 1e-6
                };
                assert!(
                    made.len() >= 300 && made.iter().all(is_possible),
                    "{job}: {command}: {name}"
                );
                assert!(*command != draws[0] || distance(&real, &made) < 0.08, "{name}");
            }
        }
        let gains = fills(&desk, "gains");
        assert!(
            10 * gains.iter().filter(|&&it| it == 0.0).count() >= 8 * gains.len(),
            "{job}: {gains:?}"
        );
    }
}

#[test]
fn answers_on_one_scale_are_not_grey_levels_even_if_they_would_make_a_square() {
    let header = Vec::from_iter((0..64).map(|question| format!("q{question}"))).join(",");
    let desk = desk_with(&header, 200, |row, z| {
        let own = |question: usize| ((row * 31 + question * question * 17) % 13) as f64 / 6.0 - 1.0;
        Vec::from_iter(
            (0..64).map(|it| format!("{:.0}", (3.0 + z[it / 16] + own(it)).clamp(1.0, 5.0))),
        )
        .join(",")
    });
    desk.ok(&format!("train {RBM} data.csv --out m"));
    let (real, made) = (given(&desk), columns(&desk.ok("sample m --count 1000")));
    let all = |columns: &Columns| {
        Vec::from_iter(columns.values().flat_map(|cells| numbers(&cells[..200])))
    };
    assert!(made.values().flatten().all(|cell| ["1", "2", "3", "4", "5"].contains(&cell.as_str())));
    for answer in 1..=5 {
        let [real, made] = [&real, &made]
            .map(|it| all(it).iter().filter(|&&cell| cell == f64::from(answer)).count() as f64);
        assert!((made / real - 1.0).abs() < 0.3, "{answer}: {made} for {real}");
    }
}

#[test]
fn a_wild_cell_or_a_placeholder_does_not_move_what_is_filled_in() {
    for (wild, every) in [("99999", 200), ("-999", 10)] {
        let desk = desk_with("x,y", 200, |row, z| {
            let x =
                if row % every == 7 { wild.into() } else { format!("{:.2}", 10.0 + 2.0 * z[0]) };
            format!("{},{:.2}", unless(row % 10 == 0, x), 50.0 + 4.0 * z[0] + 2.0 * z[1])
        });
        for job in [AUTOENCODER, RBM] {
            desk.ok(&format!("train {job} data.csv --out m --force"));
            let fills = fills(&desk, "x");
            assert!(
                fills.iter().all(|fill| (5.0..15.0).contains(fill)),
                "{job}, {wild}: {fills:?}"
            );
            let scores = desk.grid("score m data.csv").concat();
            assert!(every == 10 || scores.iter().all(|&score| score <= scores[7]), "{job}");
        }
    }
}

#[test]
fn scores_grow_beyond_the_training_range() {
    let desk = desk_with("mass,rooms", 200, |_, z| {
        format!("{:.1},{:.0}", z[0].exp(), (3.0 + z[1]).clamp(1.0, 5.0))
    });
    for job in [AUTOENCODER, RBM] {
        desk.ok(&format!("train {job} data.csv --out m --force"));
        for rows in ["1,3\n40,3\n400,3\n4e9,3\n", "1,3\n1,9\n1,90\n1,9e9\n", "1,3\n-20,3\n-200,3\n"]
        {
            desk.write("new.csv", format!("mass,rooms\n{rows}"));
            let scores = desk.grid("score m new.csv").concat();
            assert!(scores.is_sorted_by(|a, b| a < b && b.is_finite()), "{job}: {scores:?}");
        }
    }
}

#[test]
fn values_that_differ_only_in_late_digits_stay_in_range_and_apart() {
    let desk = desk_with("seconds,latitude", 200, |row, z| {
        format!("{},{:.8}", 1_700_000_000 + row * 7 % 60, 51.5 + 1e-5 * z[0])
    });
    for (job, command) in
        [(RBM, "sample m"), ("autoencoder --hidden 8,2", "reconstruct m data.csv")]
    {
        desk.ok(&format!("train {job} data.csv --out m --force"));
        let (real, made) = (given(&desk), columns(&desk.ok(command)));
        for name in ["seconds", "latitude"] {
            assert!(distance(&numbers(&real[name]), &numbers(&made[name])) < 0.2, "{job}: {name}");
        }
        desk.ok(&format!("{command} --out rows.npy --force"));
        assert!(String::from_utf8_lossy(&desk.read("rows.npy")).contains("<f8"));
    }
}

#[test]
fn a_likelihood_of_whole_numbers_is_a_probability() {
    // Equally likely values, so that no model can do better than −log 40, and a good one comes near.
    let desk = desk_with("x", 2000, |row, _| format!("{}", row * 17 % 40));
    desk.ok("train rbm data.csv --hidden 2 --epochs 30 --out m");
    let likelihood = desk.json("eval m data.csv --samples 0")["log_likelihood"].as_f64().unwrap();
    assert!((likelihood + 40f64.ln()).abs() < 0.05, "{likelihood}");
}

#[test]
fn mostly_missing_ratings_are_filled_better_than_by_column_means() {
    let rating = |row: usize, film: usize, z: &[f64]| {
        let own = ((row * 37 + film * film * 11) % 17) as f64 / 8.0 - 1.0;
        (3.0 + z[film % 3] + own).clamp(1.0, 5.0).round()
    };
    let is_rated =
        |row: usize, film: usize| (row * 7 + film * 13 + row * film % 11).is_multiple_of(5);
    let header = Vec::from_iter((0..40).map(|film| format!("film{film}"))).join(",");
    let table = |all: bool| {
        desk_with(&header, 400, |row, z| {
            Vec::from_iter(
                (0..40)
                    .map(|it| unless(!all && !is_rated(row, it), rating(row, it, z).to_string())),
            )
            .join(",")
        })
    };
    let (desk, truth) = (table(false), given(&table(true)));
    desk.ok("train autoencoder data.csv --pretrain-epochs 5 --epochs 100 --out m");
    let (known, filled) = (given(&desk), columns(&desk.ok("fill m data.csv")));
    let [mut ours, mut plain] = [0.0; 2];
    for (name, cells) in &known {
        let mean = numbers(cells).iter().sum::<f64>() / numbers(cells).len() as f64;
        let pairs = numbers(&truth[name]).into_iter().zip(numbers(&filled[name])).zip(cells);
        for ((truth, fill), _) in pairs.filter(|(_, cell)| cell.is_empty()) {
            (ours, plain) = (ours + (fill - truth).powi(2), plain + (mean - truth).powi(2));
        }
    }
    assert!(ours < 0.9 * plain, "{ours} {plain}");
}

#[test]
fn what_only_one_or_two_rows_have_is_neither_stored_nor_sampled() {
    let desk = desk_with("diagnosis,wage,visits,reference", 200, |row, z| {
        let diagnosis = if row % 150 == 5 { "scurvy" } else { ["cold", "flu"][row % 2] };
        let wage = if row == 9 { 8_675_309.0 } else { (10.0 + z[0] / 2.0).exp() };
        let visits = if row == 3 { 4417 } else { row % 3 };
        format!("{diagnosis},{wage:.0},{visits},{}", unless(row != 8, "5551234".into()))
    });
    let mut wages = numbers(&given(&desk)["wage"]);
    wages.sort_by(f64::total_cmp);
    let extremes = wages[..2].iter().chain(&wages[198..]).map(|wage| format!("{wage}."));
    let secrets = Vec::from_iter(
        ["scurvy", "5551234", "4417."].map(String::from).into_iter().chain(extremes),
    );
    for job in [AUTOENCODER, RBM] {
        desk.ok(&format!("train {job} data.csv --out m --force"));
        desk.ok("export m --out m.onnx --force");
        desk.ok("report m --out m.html --force");
        let mut texts = Vec::from(
            ["m", "m.onnx", "m.html"]
                .map(|it| String::from_utf8_lossy(&desk.read(it)).into_owned()),
        );
        texts.extend(
            (job == RBM).then(|| desk.ok("sample m --count 3000").replace(",4417,", ",4417.,")),
        );
        for secret in &secrets {
            // A digit before it would make it part of another number.
            let is_told = |text: &String| {
                text.match_indices(secret)
                    .any(|(at, _)| !text[..at].ends_with(|it: char| it.is_ascii_digit()))
            };
            assert!(!texts.iter().any(is_told), "{job}: {secret}");
        }
        let filled = desk.ok("fill m data.csv");
        assert!(filled.as_bytes() == desk.read("data.csv"));
    }
}

#[test]
fn conditional_samples_are_numbered_and_keep_what_was_known() {
    let desk = desk_with("case_id,row,amount", 120, |row, z| {
        format!("c{row},{:.1},{:.0}", z[0], 1e9 + 1e8 * z[1])
    });
    desk.ok(&format!("train {RBM} data.csv --out m"));
    desk.write("new.csv", "case_id,row,amount\nfirst,,1234567891\nsecond,0.123456789012,\n");
    let drawn = columns(&desk.ok("sample m --given new.csv --count 2"));
    assert_eq!(drawn["case_id"], ["first", "first", "second", "second"]);
    assert_eq!((&drawn["given_row"].concat()[..], &drawn["draw"].concat()[..]), ("1122", "1212"));
    assert_eq!(drawn["amount"][..2], ["1234567891"; 2]);
    assert_eq!(drawn["row"][2..], ["0.123456789012"; 2]);
}
