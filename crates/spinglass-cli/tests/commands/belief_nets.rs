use crate::support::*;

/// Two causes, each with three noisy witnesses.
fn witnesses(len: usize) -> Grid {
    rows(len, |_, noise| {
        (0..6)
            .map(|column| f32::from(noise[column / 3] + 0.3 * noise[2 + column % 4] > 0.0))
            .collect()
    })
}

#[test]
fn a_belief_net_splits_its_cost_in_bits_and_fills_blanks() {
    let desk = Desk::new();
    desk.csv("data.csv", &witnesses(500));
    desk.ok("train belief-net data.csv --hidden 4 --epochs 60 --out m");
    let names: Vec<_> = desk.tensors("m").into_keys().collect();
    assert_eq!(
        names,
        ["layers.0.bias", "layers.0.weight", "scaling.offset", "scaling.scale", "top_bias"]
    );
    let (exact, annealed) =
        (desk.json("eval m data.csv"), desk.json("eval m data.csv --method ais --steps 100"));
    let of = |figures: &serde_json::Value, name: &str| figures[name].as_f64().unwrap();
    assert!(
        exact["method"] == "exact" && of(&exact, "bits") < 4.5 && of(&exact, "bits_back") > 0.0
    );
    assert!((of(&exact, "bits") * 2f64.ln() + of(&exact, "log_likelihood")).abs() < 1e-9);
    assert!(
        (of(&exact, "expected_energy") - of(&exact, "bits_back") - of(&exact, "bits")).abs() < 1e-9
    );
    assert!(
        annealed["method"] == "ais" && (of(&annealed, "bits") - of(&exact, "bits")).abs() < 0.15
    );
    desk.write("blanks.csv", "1,1,NA,0,NA,0\n");
    assert_eq!(desk.bare_grid("fill m blanks.csv"), [[1., 1., 1., 0., 0., 0.]]);
}

/// No bit of the shifter says much about any other, so a hot start would lose its causes.
#[test]
fn the_best_recipe_keeps_causes_whose_evidence_is_weak() {
    let desk = Desk::new();
    let likelihood = |flags: &str| {
        desk.ok(&format!(
            "train belief-net shifter --hidden 16 --epochs 60 {flags} --out m --force"
        ));
        desk.json("info m")["outcome"]["figure"].as_f64().unwrap()
    };
    let (plain, best) = (likelihood(""), likelihood("--recipe best"));
    assert!(best > plain - 0.2, "{best} against {plain}");
}

#[test]
fn a_belief_net_never_rounds_in_silence() {
    let desk = Desk::new();
    desk.refuses("train belief-net digits", 2, &["bits and spins", "--binarize"]);
    desk.csv("measurements.csv", &rows(20, |_, noise| noise.to_vec()));
    desk.refuses("train belief-net measurements.csv", 2, &["bits and spins", "rbm"]);
    desk.csv("data.csv", &witnesses(20));
    desk.ok("train belief-net data.csv --hidden 50 --epochs 1 --out m");
    desk.write("grey.csv", "1,1,0.5,0,0,0\n");
    desk.refuses("score m grey.csv", 1, &["bits or spins"]);
    desk.refuses("eval m data.csv --method exact", 1, &["--method ais"]);
}

#[test]
fn the_first_layer_of_a_dbn_is_the_rbm_of_its_size() {
    let desk = Desk::new();
    desk.csv("data.csv", &witnesses(100));
    desk.ok("train rbm data.csv --hidden 3 --epochs 5 --out rbm");
    desk.ok("train dbn data.csv --hidden 3,8 --pretrain-epochs 5 --epochs 5 --out dbn");
    assert_eq!(desk.tensors("rbm")["weight"], desk.tensors("dbn")["layers.0.weight"]);
    assert_eq!(desk.json("eval dbn data.csv")["method"], "bound");
}

#[cfg(unix)]
#[test]
fn a_dbn_or_a_dbm_resumes_exactly_from_any_layer() {
    for kind in ["dbn", "dbm"] {
        let desk = Desk::new();
        desk.csv("data.csv", &witnesses(300));
        let job = format!(
            "train {kind} data.csv --hidden 5,8,4 --pretrain-epochs 60 --epochs 60 --steps 3"
        );
        desk.ok(&format!("{job} --out alone"));
        let job = format!("{job} --out m --resume");
        for logged in [r#""pretraining":1"#, r#""training","epoch":2"#] {
            crate::resume::interrupt_at(&desk, &job, logged);
            desk.ok("export m.partial --out e.safetensors --force");
            if kind == "dbm" {
                desk.refuses("reconstruct m.partial data.csv", 2, &["--resume"]);
            }
            assert_eq!(desk.ok("sample m.partial"), desk.ok("sample e.safetensors"));
        }
        desk.ok(&job);
        assert!(desk.tensors("m") == desk.tensors("alone"), "{kind}");
    }
}
