use crate::support::*;

/// Spins in which the second follows the first, and the fourth opposes the third.
fn spins(len: usize) -> Grid {
    rows(len, |_, noise| {
        [noise[0], noise[0] + 0.7 * noise[1], noise[2], 0.7 * noise[3] - noise[2]]
            .map(f32::signum)
            .to_vec()
    })
}

fn family() -> String {
    (0..60)
        .map(|n| format!(">seq{n} of a family\n{}\n", ["MKW-L", "MRFEL", "MKWEI"][n % 3]))
        .collect()
}

#[test]
fn each_kind_has_the_commands_of_the_contract_and_names_another_for_the_rest() {
    const CODES: &str = "encode decode reconstruct score fill neighbours";
    let kinds = [
        ("autoencoder --pretrain-epochs 1", CODES.into()),
        ("classifier --pretrain-epochs 1 --labels 4", "encode predict neighbours".into()),
        ("regressor --pretrain-epochs 1 --labels 4", "encode predict neighbours".into()),
        ("nade", "score fill sample".into()),
        ("rbm", format!("{CODES} sample")),
        ("boltzmann", "score fill sample".into()),
        ("boltzmann --hidden 2", "encode score fill sample".into()),
        ("belief-net --hidden 3,2", "encode score fill sample".into()),
        ("dbn --pretrain-epochs 2", format!("{CODES} sample")),
        ("dbm --pretrain-epochs 2", format!("{CODES} sample")),
        ("rbm --hidden-units relu", format!("{CODES} sample")),
    ];
    for (kind, offered) in kinds {
        let desk = Desk::new();
        desk.npy("data.npy", &spins(30));
        desk.ok(&format!("train {kind} data.npy --epochs 2 --out m"));
        desk.ok("export m --out e.safetensors");
        for words in ["m data.npy", "e.safetensors"] {
            desk.ok(&format!("report {words} --out page.html --force"));
            assert!(!String::from_utf8(desk.read("page.html")).unwrap().contains("NaN"), "{kind}");
        }
        assert_eq!(desk.json("eval e.safetensors data.npy"), desk.json("eval m data.npy"));
        assert!(kind.starts_with(desk.json("info m")["kind"].as_str().unwrap()));
        for command in CODES.split(' ').chain(["sample", "predict"]) {
            let data = match command {
                "sample" => "--count 30",
                "decode" => "encode.npy",
                _ => "data.npy",
            };
            let words = format!("{command} m {data}");
            if offered.contains(command) {
                assert_eq!(desk.grid(&words).len(), 30, "{kind}: {words}");
                desk.ok(&format!("{words} --out {command}.npy"));
            } else {
                desk.refuses(
                    &words,
                    2,
                    &[if command == "predict" { "a classifier" } else { "an rbm" }],
                );
            }
        }
    }
}

#[test]
fn a_dbm_has_the_tensors_of_its_layers_and_says_how_it_was_evaluated() {
    let desk = Desk::new();
    desk.csv("data.csv", &spins(100));
    for (sizes, method) in [("3,2", "exact"), ("40,40", "importance")] {
        desk.ok(&format!(
            "train dbm data.csv --hidden {sizes} --pretrain-epochs 5 --epochs 5 --out m --force"
        ));
        assert_eq!(desk.json("eval m data.csv --steps 100")["method"], method);
    }
    let sizes = ["visible_bias", "layers.0.weight", "layers.1.weight", "layers.1.bias"];
    assert_eq!(sizes.map(|name| desk.tensors("m")[name].len()), [4, 160, 1600, 40]);
    desk.refuses("train dbm data.csv --hidden 5 --out n", 2, &["two or more", "an rbm"]);
}

#[test]
fn the_top_layer_of_a_dbm_of_a_small_table_tells_its_groups_apart() {
    let desk = Desk::new();
    let side = |row: usize| if row.is_multiple_of(2) { 1.0 } else { -1.0 };
    desk.csv("data.csv", &rows(200, |row, noise| noise.iter().map(|it| side(row) + it).collect()));
    desk.ok("train dbm data.csv --hidden 12,8 --out m");
    let codes = desk.grid("encode m data.csv");
    let contrast = |unit: usize| {
        codes.iter().enumerate().map(|(row, it)| side(row) * it[unit]).sum::<f32>() / 100.0
    };
    assert!(rms((0..8).map(contrast)) > 0.05, "{}", rms((0..8).map(contrast)));
}

#[test]
fn independent_units_are_the_same_baseline_for_every_kind_of_hidden_unit() {
    let desk = Desk::new();
    desk.csv("data.csv", &rows(300, |_, noise| vec![noise[0], noise[0] + 0.5 * noise[1]]));
    let baselines = ["bernoulli", "gaussian", "relu"].map(|units| {
        let job = format!("train rbm data.csv --hidden-units {units} --epochs 50 --out {units}");
        let (said, notes) = desk.run(&job, 0);
        (said + &notes).split_once(", against ").unwrap().1[..4].to_owned()
    });
    assert!(baselines.iter().all(|it| *it == baselines[0]), "{baselines:?}");
}

#[test]
fn a_boltzmann_lists_its_couplings_and_fills_and_draws_by_them() {
    let desk = Desk::new();
    desk.csv("data.csv", &spins(2000));
    desk.ok("train boltzmann data.csv --epochs 40 --out m");
    desk.ok("export m --out couplings.csv");
    let text = String::from_utf8(desk.read("couplings.csv")).unwrap();
    let rounded = |line: &str| {
        line.split(',').take(3).map(|cell| cell.parse::<f32>().unwrap().round() as i32).collect()
    };
    let listed: Vec<Vec<i32>> = text
        .strip_prefix("i,j,value,name_i,name_j,units\n")
        .unwrap()
        .lines()
        .take(6)
        .map(rounded)
        .collect();
    assert_eq!(listed, [[1, 2, 1], [1, 3, 0], [1, 4, 0], [2, 3, 0], [2, 4, 0], [3, 4, -1]]);

    desk.write("blanks.csv", "1,NA,,-1\n-1,1,1,1\nNA,NA,NA,NA\n");
    assert_eq!(desk.bare_grid("fill m blanks.csv")[..2], [[1., 1., 1., -1.], [-1., 1., 1., 1.]]);
    let chances = desk.grid("fill m blanks.csv --probabilities");
    assert!((chances[0][1] - 0.8).abs() < 0.05 && chances[1] == [0., 1., 1., 1.]);
    let drawn = desk.grid("sample m --given blanks.csv --count 1000");
    let share = drawn[..1000].iter().filter(|row| row[1] == 1.0).count() as f32 / 1000.0;
    assert!(
        (share - chances[0][1]).abs() < 0.05
            && drawn[1000..2000].iter().all(|row| row[..5] == [-1., 1., 1., 1., 2.])
    );
    let scores = desk.grid("score m blanks.csv").concat();
    assert!(scores[0] < scores[1] && scores[2].is_nan(), "{scores:?}");

    let (exact, annealed) =
        (desk.json("eval m data.csv"), desk.json("eval m data.csv --method ais --steps 300"));
    assert!(
        exact["method"] == "exact"
            && annealed["method"] == "ais"
            && exact["correlations_r"].as_f64() > Some(0.95)
    );
    for name in ["log_likelihood", "log_likelihood_reverse"] {
        assert!(
            (annealed[name].as_f64().unwrap() - exact["log_likelihood"].as_f64().unwrap()).abs()
                < 0.05
        );
    }
    desk.write("bits.csv", "0,1,1,0\n1,1,0,0\n");
    desk.refuses("score m bits.csv", 1, &["-1 and +1"]);
}

#[test]
fn sequences_keep_their_names_and_unknown_residues_are_blanks() {
    let desk = Desk::new();
    desk.write("family.fasta", family() + ">partly read\nMKXEI\n");
    for kind in ["rbm --hidden 6", "boltzmann"] {
        desk.ok(&format!(
            "train {kind} family.fasta --reweight none --epochs 150 --learning-rate 0.03 --out m --force"
        ));
        desk.write("new.fasta", ">one\nMXF-Z\n>two\nMRBEL\n>novel\nPRFEL\n>usual\nMRFEL\n");
        desk.ok("fill m new.fasta --out filled.fasta --force");
        assert!(
            String::from_utf8(desk.read("filled.fasta"))
                .unwrap()
                .ends_with("F-L\n>two\nMRFEL\n>novel\nPRFEL\n>usual\nMRFEL\n")
        );
        let scores = desk.grid("score m new.fasta");
        assert!(scores[2][1].is_finite() && scores[2][1] > scores[3][1] + 3.0, "{scores:?}");
        desk.ok("sample m --count 50 --out drawn.fasta --force");
        let drawn = String::from_utf8(desk.read("drawn.fasta")).unwrap();
        assert!(
            drawn.lines().filter(|line| family().contains(&format!("\n{line}\n"))).count() > 35,
            "{drawn}"
        );
    }
    desk.write("uneven.fasta", family() + ">short\nMKW\n");
    desk.refuses("train rbm uneven.fasta", 1, &["short"]);
}

#[test]
fn weights_and_reweighting_change_what_is_learned() {
    let desk = Desk::new();
    let share_of = |flags: &str, data: &str, wanted: &dyn Fn(&str) -> bool| {
        desk.ok(&format!("train boltzmann {data} {flags} --epochs 300 --out m --force"));
        desk.ok("sample m --count 2000").lines().filter(|line| wanted(line)).count() as f32 / 2000.0
    };
    desk.write("counts.csv", "a,b,count\n0,0,10\n0,1,10\n1,0,10\n1,1,70\n");
    assert!((share_of("--weights count", "counts.csv", &|line| line == "1,1") - 0.7).abs() < 0.05);
    desk.write(
        "family.fasta",
        ">close\nAAAAC\n>kin\nAAAAG\n".repeat(45) + &">far\nTTTTT\n".repeat(10),
    );
    for (flags, expected) in [("", 0.5), ("--reweight none", 0.1)] {
        assert!(
            (share_of(flags, "family.fasta", &|line| line.starts_with('T')) - expected).abs()
                < 0.08
        );
    }
}

#[test]
fn a_column_ten_times_as_large_costs_log_ten() {
    let desk = Desk::new();
    let [plain, stretched] = [1.0, 10.0].map(|factor| {
        desk.csv("data.csv", &rows(100, |_, noise| vec![noise[0], factor * (noise[0] + noise[1])]));
        desk.ok("train rbm data.csv --hidden 4 --epochs 3 --out m --force");
        desk.json("eval m data.csv")["log_likelihood"].as_f64().unwrap()
    });
    assert!((plain - stretched - 10f64.ln()).abs() < 1e-3);
}

#[test]
fn grey_levels_have_no_likelihood_until_they_are_binarized() {
    let desk = Desk::new();
    desk.ok("train rbm digits --hidden 5 --epochs 1 --out grey");
    let (figures, notes) = desk.run("eval grey digits:test --json", 0);
    assert!(!figures.contains("log_likelihood") && notes.contains("--binarize"));
    desk.refuses("train boltzmann digits", 2, &["--binarize"]);
    desk.ok("train rbm digits --hidden 5 --epochs 1 --binarize --out bits");
    assert!(desk.json("eval bits digits:test")["log_likelihood"].as_f64() > Some(-30.0));
}

#[test]
fn requests_that_cannot_finish_or_do_not_apply() {
    let desk = Desk::new();
    let bits = |columns: usize| {
        rows(20, |row, _| (0..columns).map(|column| ((row + column) % 2) as f32).collect())
    };
    desk.npy("wide.npy", &bits(784));
    desk.refuses("train boltzmann wide.npy --order 3", 1, &["order 3", "784"]);
    desk.refuses("train rbm wide.npy --hidden 90000000", 1, &["GB"]);
    for flags in
        ["--hidden 5,5", "--hidden 0", "--order 3", "--recipe paper", "--sampler cd --chains 5"]
    {
        desk.refuses(&format!("train rbm wide.npy {flags}"), 2, &[]);
    }
    desk.npy("fifty.npy", &bits(50));
    desk.ok("train rbm fifty.npy --hidden 50 --epochs 300 --out m");
    desk.refuses("eval m fifty.npy --method exact", 1, &["--method ais"]);
    desk.refuses("export m --out m.csv", 2, &["boltzmann"]);
    assert!(desk.run("eval m fifty.npy --steps 2", 0).1.contains("reverse AIS disagree"));
}

#[test]
fn the_built_in_shifter_rotates_its_bits_as_its_last_units_say() {
    let desk = Desk::new();
    desk.ok("train boltzmann shifter --epochs 0 --out m");
    let rows = desk.grid("fill m shifter:test");
    for row in &rows {
        let shift = row[16..].iter().position(|&unit| unit == 1.0).unwrap();
        assert!(
            row[16..].iter().sum::<f32>() == 1.0
                && (0..8).all(|j| row[8 + (j + 7 + shift) % 8] == row[j])
        );
    }
    assert!((rows.iter().map(|row| row[0]).sum::<f32>() / rows.len() as f32 - 0.3).abs() < 0.02);
}

#[cfg(unix)]
#[test]
fn a_resume_is_exact_on_any_number_of_threads() {
    for kind in [
        "rbm",
        "rbm --sampler tempering --chains 10",
        "boltzmann --hidden 2 --order 3",
        "belief-net --hidden 9,4 --chains 2",
    ] {
        let desk = Desk::new();
        desk.csv("data.csv", &spins(300));
        let job = format!("train {kind} data.csv --epochs 60 --steps 3");
        desk.ok(&format!("{job} --out alone --threads 2"));
        crate::resume::interrupt_at(&desk, &format!("{job} --out m"), r#""epoch":2"#);
        desk.ok(&format!("{job} --out m --resume"));
        assert!(desk.tensors("m") == desk.tensors("alone"), "{kind}");
    }
}

#[test]
fn distant_clouds_keep_their_shares_and_every_verdict_tells_when_they_do_not() {
    let desk = Desk::new();
    let clouds = |period: usize| {
        let side = |row: usize| if row.is_multiple_of(period) { 3.0 } else { -3.0 };
        rows(600, move |row, noise| noise.iter().map(|it| side(row) + 0.5 * it).collect())
    };
    desk.csv("data.csv", &clouds(4));
    desk.csv("other.csv", &clouds(2));
    for job in [
        "rbm --hidden 40",
        "dbn --hidden 30,30 --pretrain-epochs 100",
        "dbm --hidden 30,10 --pretrain-epochs 100",
    ] {
        let (_, notes) =
            desk.run(&format!("train {job} data.csv --epochs 100 --steps 3 --out m --force"), 0);
        assert!(notes.contains("500 samples match the clusters"), "{notes}");
        let share = desk.grid("sample m --count 2000").iter().filter(|row| row[0] > 0.0).count();
        assert!((420..580).contains(&share), "{job}: {share}");
    }
    let (figures, notes) = desk.run("eval m other.csv --json --steps 100", 0);
    assert!(
        notes.contains("a group of rows like row") && figures.contains("worst_group_real"),
        "{notes}"
    );
    desk.ok("report m other.csv --out page.html");
    assert!(
        String::from_utf8(desk.read("page.html"))
            .unwrap()
            .contains("samples do not match 600 of these rows")
    );
}
