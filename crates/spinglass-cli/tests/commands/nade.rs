use crate::support::*;

/// A cause, a skewed effect whose noise grows with it, and an amount that is 0 unless the cause is high.
fn planted(len: usize) -> Grid {
    let rounded = |value: f32| (100.0 * value).round() / 100.0;
    rows(len, |_, noise| {
        let effect = (1.0 + 0.6 * noise[0] + 0.2 * noise[1]).exp();
        let amount =
            if noise[0] + 0.3 * noise[2] > 0.5 { (50.0 + 9.0 * noise[3]).round() } else { 0.0 };
        vec![rounded(noise[0]), rounded(effect), amount]
    })
}

/// With a model of 2,000 planted rows, and 400 others in `new.csv` that lack their effect.
fn desk_with_a_model() -> (Desk, Grid) {
    let (desk, mut old) = (Desk::new(), planted(2400));
    let new = old.split_off(2000);
    desk.csv("old.csv", &old);
    desk.csv("new.csv", &new.iter().map(|row| vec![row[0], f32::NAN, row[2]]).collect());
    desk.ok("train nade old.csv --hidden 48,48 --epochs 60 --out m");
    (desk, new)
}

#[test]
fn a_planted_table_is_imputed_with_honest_intervals_and_sampled_within_its_domain() {
    let (desk, truth) = desk_with_a_model();
    let draws = desk.grid("sample m --given new.csv --count 200");
    let covered = truth.iter().zip(draws.chunks(200)).filter(|(row, draws)| {
        (10..190).contains(&draws.iter().filter(|draw| draw[1] < row[1]).count())
    });
    let coverage = covered.count() as f32 / truth.len() as f32;
    assert!((coverage - 0.9).abs() < 0.04, "{coverage}");

    let mean = |row: &[f32]| (1.02 + 0.6 * row[0]).exp();
    let filled = desk.bare_grid("fill m new.csv");
    assert!(rms(filled.iter().map(|row| row[1] / mean(row) - 1.0)) < 0.06);

    let samples = desk.grid("sample m --count 4000");
    let zeros =
        |rows: &Grid| rows.iter().filter(|row| row[2] == 0.0).count() as f32 / rows.len() as f32;
    assert!((zeros(&samples) - zeros(&planted(2000))).abs() < 0.03);
    assert!(
        samples
            .iter()
            .all(|row| row[1] > 0.0 && row[2].fract() == 0.0 && !(1.0..15.0).contains(&row[2]))
    );
    assert!(samples.iter().filter(|row| row[0] < -0.7 && row[2] > 0.0).count() < 10);
    let spread = |words: &str| rms(desk.grid(words).iter().map(|row| row[0]));
    assert!(spread("sample m --count 500 --beta 4") < 0.8 * spread("sample m --count 500"));
}

#[test]
fn the_likelihood_is_exact_and_near_that_of_the_planted_density() {
    let desk = Desk::new();
    let mut all = rows(3000, |_, noise| vec![50.0 + 10.0 * noise[0], noise[0] + 0.1 * noise[1]]);
    desk.csv("test.csv", &all.split_off(2000));
    desk.csv("train.csv", &all);
    desk.ok("train nade train.csv --hidden 32,32 --epochs 60 --out m");
    let figures = desk.json("eval m test.csv --samples 0");
    let entropy = 1.0 + std::f64::consts::TAU.ln() + (10.0f64 * 0.1).ln();
    let likelihood = figures["log_likelihood"].as_f64().unwrap();
    assert!(figures["method"] == "exact" && (likelihood + entropy).abs() < 0.15, "{likelihood}");
    desk.refuses("eval m test.csv --method ais", 2, &["exact"]);

    desk.csv("odd.csv", &vec![vec![60.0, 1.0], vec![60.0, 0.0], vec![500.0, 1.0], vec![5e4, 1.0]]);
    let scores = desk.grid("score m odd.csv").concat();
    assert!(scores[0] + 5.0 < scores[1] && scores[0] < scores[2] && scores[2] < scores[3]);
}

#[test]
fn every_kind_of_column_trains_to_the_same_bits_on_any_number_of_threads() {
    let desk = Desk::new();
    let line = |(n, row): (usize, &Vec<f32>)| {
        let (hue, gap) =
            (["red", "green", "", "blue"][n % 4], ["", "3", "7", "-999"][n % 9 / 2 % 4]);
        format!("{},{},{hue},{},{},5,{gap}\n", row[0], row[2], n % 2, ["yes", "no"][n % 3 / 2])
    };
    let lines: String = planted(250).iter().enumerate().map(line).collect();
    desk.write("table.csv", format!("cause,amount,hue,bit,answer,constant,code\n{lines}"));
    desk.write("family.fasta", ">a\nMKW-L\n>b\nMRFEL\n>c\nMKWEI\n");
    desk.write("one.csv", "x\n1.5\n2.5\n2.7\n");
    for data in ["table.csv", "family.fasta", "one.csv", "digits", "digits --visible gaussian"] {
        for threads in [1, 2] {
            desk.ok(&format!("train nade {data} --hidden 70,50 --epochs 2 --threads {threads} --out m{threads} --force"));
        }
        assert!(desk.tensors("m1") == desk.tensors("m2"), "{data}");
        let samples = desk.ok("sample m1 --count 20");
        assert!(samples == desk.ok("sample m2 --count 20 --threads 2"));
        assert!(!desk.ok("sample m1 --count 20 --complete").contains(",,"));
    }
    desk.refuses("train nade digits --visible counts", 2, &["documents", "rbm"]);
    desk.refuses("train nade digits --steps 3", 2, &["--steps"]);
}

#[test]
fn the_report_tells_a_model_that_copies_from_one_that_does_not() {
    let desk = Desk::new();
    let line = |row: &Vec<f32>| {
        let hue = ["<red>", "green", "blue"][(row[5].abs() * 9.0) as usize % 3];
        row.iter().map(|it| format!("{it:.1},")).collect::<String>() + hue + "\n"
    };
    let lines = Vec::from_iter(rows(60, |_, noise| noise.to_vec()).iter().map(line));
    desk.write("old.csv", format!("a,b,c,d,e,f,hue\n{}", lines[..30].concat()));
    desk.write("new.csv", format!("a,b,c,d,e,f,hue\n{}", lines[30..].concat()));
    let page = |data: &str| {
        desk.ok(&format!("report m {data} --out page.html --force"));
        String::from_utf8(desk.read("page.html")).unwrap()
    };
    let median = |page: &str, rows: &str| -> f32 {
        let cells = page.split_once(&format!("<td>{rows}</td>")).unwrap().1;
        cells.split("</td>").nth(2).unwrap().trim_start_matches("<td>").parse().unwrap()
    };
    desk.ok("train nade old.csv --holdout 0.3 --seed 3 --epochs 0 --out m");
    let fresh = page("old.csv");
    assert!(
        fresh.contains("<figcaption>hue")
            && fresh.contains("&lt;red&gt;")
            && !fresh.contains("<red>")
    );
    assert!(median(&fresh, "samples") > 0.8 * median(&fresh, "held-out rows"));

    desk.ok("train nade old.csv --holdout 0 --epochs 1500 --learning-rate 0.015 --hidden 64,64 --weight-decay 0 --dropout 0 --out m --force");
    let copying = page("old.csv");
    let [real, drawn] = ["other training rows", "samples"].map(|rows| median(&copying, rows));
    assert!(drawn < 0.5 * real, "{drawn} for {real}");
    assert!(page("new.csv").contains("the rows that it was given"));
}
