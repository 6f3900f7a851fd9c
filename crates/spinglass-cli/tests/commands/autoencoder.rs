use crate::support::*;

const QUICK: &str = "train autoencoder digits --hidden 20,3 --pretrain-epochs 2 --epochs 3";

#[test]
fn codes_decode_to_the_reconstructions_whose_errors_are_the_scores() {
    let desk = Desk::new();
    assert!(desk.ok(QUICK).contains("PCA"));
    let model = "autoencoder.safetensors";
    let reconstructions = desk.grid(&format!("reconstruct {model} digits:test"));
    for codes in ["codes.csv", "codes.npy"] {
        desk.ok(&format!("encode {model} digits:test --out {codes}"));
        assert_eq!(desk.grid(&format!("decode {model} {codes}")), reconstructions);
    }
    let scores = desk.grid(&format!("score {model} digits:test")).concat();
    let figures = desk.json(&format!("eval {model} digits:test"));
    assert_eq!((figures["rows"].as_u64(), scores.len()), (Some(299), 299));
    let mean = f64::from(scores.iter().sum::<f32>()) / 299.0;
    assert!((figures["squared_error"].as_f64().unwrap() - mean).abs() < 1e-4);
}

#[test]
fn a_model_file_has_the_tensors_of_the_contract_and_so_has_its_export() {
    let desk = Desk::new();
    desk.ok(&format!("{QUICK} --out m --log log.jsonl"));
    desk.ok("export m --out e.safetensors");
    let tensors = desk.tensors("e.safetensors");
    let sizes: Vec<_> =
        tensors.iter().map(|(name, values)| format!("{name}={}", values.len())).collect();
    let expected = "decoder.0.bias=20 decoder.0.weight=60 decoder.1.bias=64 decoder.1.weight=1280 \
        encoder.0.bias=20 encoder.0.weight=1280 encoder.1.bias=3 encoder.1.weight=60 \
        scaling.offset=64 scaling.scale=64";
    assert_eq!(sizes.join(" "), expected);
    assert_eq!(tensors, desk.tensors("m"));
    let info = desk.json("info m");
    assert_eq!((&info["kind"], &info["parameters"]), (&"autoencoder".into(), &2787.into()));
    let logged = desk.read("log.jsonl").iter().filter(|&&byte| byte == b'\n').count();
    assert_eq!((logged, info["curves"].as_array().unwrap().len()), (8, 8));
}

#[test]
fn pixels_as_bytes_and_as_fractions_give_one_model() {
    let desk = Desk::new();
    let bytes = rows(40, |_, noise| {
        let shade = |pixel: usize| 128.0 + 60.0 * (noise[pixel % 8 / 3] + noise[3 + pixel / 24]);
        (0..64).map(|pixel| shade(pixel).clamp(0.0, 255.0).round()).collect()
    });
    desk.npy("bytes.npy", &bytes);
    desk.npy(
        "fractions.npy",
        &bytes.iter().map(|row| row.iter().map(|x| x / 255.0).collect()).collect(),
    );
    let [bytes, fractions] = ["bytes", "fractions"].map(|name| {
        desk.ok(&format!("train autoencoder {name}.npy --epochs 5 --out {name}"));
        desk.grid(&format!("encode {name} {name}.npy"))
    });
    assert_eq!(bytes, fractions);
}

#[test]
fn measurements_of_any_size_are_learned_and_come_back_in_their_units() {
    let desk = Desk::new();
    for scales in [[100.0; 4], [0.0001, 100.0, 1.0, 0.1]] {
        let centres = if scales[0] < 1.0 { [0.001, 1000.0, -5.0, 0.5] } else { [0.0; 4] };
        let data = rows(150, |_, noise| {
            let plane = [noise[0], noise[1], noise[0] - noise[1], noise[0] + 0.5 * noise[1]];
            (0..4).map(|column| centres[column] + scales[column] * plane[column]).collect()
        });
        desk.csv("data.csv", &data);
        desk.ok("train autoencoder data.csv --out m --force");
        let back = desk.grid("reconstruct m data.csv");
        for (column, scale) in scales.into_iter().enumerate() {
            assert!(rms(data.iter().zip(&back).map(|(a, b)| a[column] - b[column])) < 0.1 * scale);
        }
    }
}

#[test]
fn two_tight_clusters_get_two_codes() {
    let desk = Desk::new();
    let data =
        rows(60, |row, noise| noise.iter().map(|x| 0.01 * x + [3.0, -3.0][row % 2]).collect());
    desk.csv("data.csv", &data);
    desk.ok("train autoencoder data.csv --hidden 16,1 --out m");
    let codes = desk.grid("encode m data.csv").concat();
    assert!((codes[0] - codes[1]).abs() > 10.0 * (codes[0] - codes[2]).abs());
    let back = desk.grid("reconstruct m data.csv").concat();
    assert!(rms(back.iter().zip(data.concat()).map(|(a, b)| a - b)) < 0.1);
}

#[test]
fn a_constant_column_comes_back_as_it_is_and_another_value_there_is_strange() {
    let desk = Desk::new();
    let data = rows(100, |_, noise| vec![noise[0], 0.0, 1.0, 7.5, 2.0 * noise[0]]);
    desk.csv("data.csv", &data);
    desk.ok("train autoencoder data.csv --out m");
    for row in desk.grid("reconstruct m data.csv") {
        assert!((1..4).all(|column| (row[column] - data[0][column]).abs() < 0.01), "{row:?}");
    }
    let usual = desk.grid("score m data.csv").concat().into_iter().fold(0.0, f32::max);
    desk.write("odd.csv", "0.5,1,1,7.5,1\n0.5,0,0,7.5,1\n0.5,0,1,9,1\n0.5,0,1,1e30,1\n");
    for score in desk.grid("score m odd.csv").concat() {
        assert!(score.is_finite() && score > 10.0 * usual, "{score} against {usual}");
    }
}

#[test]
fn a_handful_of_rows_trains_with_either_optimiser() {
    let desk = Desk::new();
    for (len, optimizer) in [(1, "adamw"), (3, "cg"), (11, "adamw"), (13, "cg")] {
        desk.csv("data.csv", &rows(len, |_, noise| noise.to_vec()));
        desk.ok(&format!("train autoencoder data.csv --hidden 32,6 --batch-size 10 --optimizer {optimizer} --out m --force"));
        let error = desk.json("eval m data.csv")["squared_error"].as_f64().unwrap();
        assert!(error < 0.3, "{len} rows: {error}");
    }
}

#[test]
fn the_seed_decides_the_tensors_and_the_threads_do_not() {
    let desk = Desk::new();
    let [one, two, other] = ["--threads 1", "--threads 2", "--seed 1"].map(|flag| {
        desk.ok(&format!("train autoencoder digits --hidden 300,150,3 --pretrain-epochs 1 --epochs 1 --out m --force {flag}"));
        desk.tensors("m")
    });
    assert!(one == two && one != other);
}

#[test]
fn the_best_epoch_is_saved_when_the_last_is_clearly_worse() {
    let desk = Desk::new();
    let (stdout, stderr) =
        desk.run(&format!("{QUICK} --learning-rate 500 --weight-decay 0 --out wrecked"), 0);
    assert!(stderr.contains("Keeping epoch 0"), "{stderr}");
    let unrolled =
        desk.ok(&format!("{} --out unrolled", QUICK.replace("--epochs 3", "--epochs 0")));
    assert_eq!(stdout, unrolled);
    assert!(desk.tensors("wrecked") == desk.tensors("unrolled"));
}

#[test]
fn a_closed_pipe_is_a_clean_end() {
    let desk = Desk::new();
    desk.ok(&format!("{QUICK} --out m"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("reconstruct m digits").stdout(writer).output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
fn one_layer_above_many_correlated_measurements_stays_finite() {
    let desk = Desk::new();
    desk.npy(
        "data.npy",
        &rows(100, |_, noise| {
            (0..600).map(|column| noise[0] + 0.1 * noise[1 + column % 5]).collect()
        }),
    );
    desk.ok("train autoencoder data.npy --hidden 2 --pretrain-epochs 20 --epochs 0 --out m");
    assert!(desk.json("eval m data.npy")["squared_error"].as_f64() < Some(60.0));
}

#[test]
fn a_row_past_a_whole_batch_does_not_spoil_conjugate_gradients() {
    let desk = Desk::new();
    let [whole, ragged] = [100, 101].map(|len| {
        desk.csv("data.csv", &rows(len, |_, noise| vec![noise[0], noise[1], noise[0] * noise[1], noise[0].abs()]));
        desk.ok("train autoencoder data.csv --hidden 16,2 --optimizer cg --batch-size 100 --epochs 60 --out m --force");
        desk.json("eval m data.csv")["squared_error"].as_f64().unwrap()
    });
    assert!(ragged < 1.5 * whole, "{ragged} against {whole}");
}
