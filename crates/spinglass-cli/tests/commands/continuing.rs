use crate::support::*;

/// Spins in which the second follows the first, or with a `sign` of −1 opposes it.
fn spins(sign: f32) -> Grid {
    rows(150, |_, noise| {
        [noise[0], sign * noise[0], noise[1], sign * noise[0]].map(f32::signum).to_vec()
    })
}

#[test]
fn every_kind_starts_where_its_model_stood_and_then_learns_the_new_rows() {
    for (kind, sizes, measure) in [
        ("autoencoder", "--hidden 8,2", "squared_error"),
        ("classifier --labels 4", "--hidden 8", "error_rate"),
        ("regressor --labels 4", "--hidden 8", "rms_error"),
        ("rbm", "--hidden 3 --hidden-units spin", "log_likelihood"),
        ("boltzmann", "--order 3", "log_likelihood"),
        ("belief-net", "--hidden 3", "log_likelihood"),
        ("dbn", "--hidden 3,5", "log_likelihood"),
        ("dbm", "--hidden 3,5", "log_likelihood"),
        ("nade", "--hidden 16", "log_likelihood"),
    ] {
        let desk = Desk::new();
        let mut new = spins(-1.0);
        new.iter_mut().for_each(|row| row[3] = row[2]);
        desk.csv("old.csv", &spins(1.0));
        desk.csv("new.csv", &new);
        desk.ok(&format!("train {kind} old.csv {sizes} --epochs 100 --out old"));
        let loss = |model: &str| {
            desk.json(&format!("eval {model} new.csv --samples 0"))[measure].as_f64().unwrap().abs()
        };
        let idle = if kind == "dbn" { "--pretrain-epochs 0" } else { "" };
        desk.ok(&format!("train {kind} new.csv --from old --epochs 0 {idle} --out same"));
        // Even with no epochs, a machine's biases move to give the new rows' modes their weights.
        let same = desk.tensors("same");
        // So a dbm's decoder is fitted again.
        let stays = |name: &str| name.ends_with("weight") && name != "decoder.weight";
        for (name, old) in desk.tensors("old").iter().filter(|it| stays(it.0)) {
            let gap = rms(old.iter().zip(&same[name]).map(|(old, same)| old - same));
            assert!(gap < 1e-5 && rms(old.iter().copied()) > 0.01, "{kind}: {name}");
        }
        desk.ok(&format!("train {kind} new.csv --from old --epochs 200 --out new"));
        assert!(loss("new") < 0.8 * loss("old"), "{kind}: {} for {}", loss("new"), loss("old"));
    }
}

#[test]
fn the_model_keeps_its_columns_and_whatever_would_change_it_is_refused() {
    let desk = Desk::new();
    desk.write("old.csv", "size,hue,label\n1.5,red,a\n2.5,blue,b\n3.5,green,a\n4.1,red,b\n");
    desk.write("new.csv", "label,hue,size\nb,red,2\nb,pink,3.2\n");
    desk.write("more.csv", "label,hue,size\nc,red,2\nb,red,3.2\n");
    desk.ok("train classifier old.csv --epochs 2 --out old");
    let (_, notes) = desk.run("train classifier new.csv --epochs 2 --from old --out new", 0);
    assert!(notes.contains("`pink` was not seen"));
    for entry in ["columns", "classes", "hidden"] {
        assert_eq!(desk.json("info new")[entry], desk.json("info old")[entry]);
    }
    let job = "train classifier new.csv --from old";
    desk.refuses("train classifier more.csv --from old", 1, &["no class for `c`"]);
    desk.refuses("train rbm new.csv --from old", 2, &["a classifier"]);
    desk.refuses(&format!("{job} --hidden 3"), 2, &["--hidden"]);
    desk.refuses(&format!("{job} --pretrain-epochs 3"), 2, &["--pretrain-epochs"]);
    desk.refuses(&format!("{job} --out old --force"), 1, &["input"]);
    desk.refuses(
        "train classifier new.csv --epochs 2 --from new --out old --resume",
        1,
        &["--from"],
    );
}
