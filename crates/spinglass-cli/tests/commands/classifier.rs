use crate::support::*;

const NAMES: [&str; 3] = ["007", "=big cat", "Émeu"];

/// Three clusters. Only the first `labelled` rows say which they are in.
fn clusters(len: usize, labelled: usize) -> String {
    let points = rows(len, |row, noise| vec![4.0 * (row % 3) as f32 + 0.5 * noise[0], noise[1]]);
    let line = |(row, point): (usize, &Vec<f32>)| {
        format!("{},{},{}\n", point[0], if row < labelled { NAMES[row % 3] } else { "" }, point[1])
    };
    "x,Species,y\n".to_owned() + &points.iter().enumerate().map(line).collect::<String>()
}

#[test]
fn a_few_labels_are_enough_and_come_back_as_they_were_written() {
    let desk = Desk::new();
    desk.write("some.csv", clusters(90, 15));
    desk.write("all.csv", clusters(90, 90));
    desk.ok("train classifier some.csv --labels species --out m");
    let figures = desk.json("eval m all.csv");
    assert_eq!((&figures["error_rate"], &figures["precision_at_7"]), (&0.0.into(), &1.0.into()));
    desk.write("new.csv", "y,x\n0,8\nNA,4\n1,0\n");
    assert_eq!(desk.ok("predict m new.csv"), "Species\nÉmeu\n'=big cat\n007\n");
    let chances = desk.grid("predict m new.csv --probabilities");
    assert!(chances[0][2] > 0.6 && (chances[0].iter().sum::<f32>() - 1.0).abs() < 1e-5);
    desk.refuses("eval m new.csv", 1, &["no labels", "--labels"]);
    desk.write("truth.txt", "émeu\nsea lion\n7\n");
    assert_eq!(desk.json("eval m new.csv --labels truth.txt")["error_rate"], 1.0 / 3.0);
}

#[test]
fn rows_without_labels_shape_the_pretrained_layers() {
    let desk = Desk::new();
    let [few, more] = [15, 90].map(|len| {
        desk.write("data.csv", clusters(len, 15));
        desk.ok("train classifier data.csv --labels 2 --epochs 0 --hidden 4,5 --out m --force");
        desk.tensors("m")
    });
    assert!(few["encoder.1.weight"] != more["encoder.1.weight"] && more["head.weight"].len() == 15);
}

#[test]
fn labels_that_cannot_work_are_refused() {
    let desk = Desk::new();
    desk.write("data.csv", clusters(90, 90));
    desk.refuses("train classifier data.csv", 2, &["--labels"]);
    desk.refuses("train classifier data.csv --labels x", 1, &["a label of its own"]);
    desk.write("short.txt", "a\nb\na\n");
    desk.refuses("train classifier data.csv --labels short.txt", 1, &["3 labels for 90 rows"]);
}

#[test]
fn the_built_in_digits_are_written_out_with_their_labels() {
    let desk = Desk::new();
    desk.ok("data digits --out d");
    desk.refuses("data digits --out d", 1, &["--force"]);
    let job = "train classifier --hidden 60 --pretrain-epochs 3 --epochs 15";
    desk.ok(&format!("{job} digits --out built-in"));
    desk.ok(&format!("{job} d/digits-train.npy --labels d/digits-train-labels.npy --out files"));
    assert!(desk.tensors("built-in") == desk.tensors("files"));
    assert!(desk.json("eval files digits:test")["error_rate"].as_f64() < Some(0.1));
}

#[test]
fn neighbours_are_those_of_the_codes_cosines() {
    let desk = Desk::new();
    desk.ok("train autoencoder digits --hidden 20,5 --pretrain-epochs 2 --epochs 3 --out m");
    let codes = desk.grid("encode m digits:test");
    let dot = |a: usize, b: usize| codes[a].iter().zip(&codes[b]).map(|(a, b)| a * b).sum::<f32>();
    let cosine = |a, b| dot(a, b) / (dot(a, a) * dot(b, b)).sqrt();
    for (row, found) in desk.grid("neighbours m digits:test --count 3 --cosines").iter().enumerate()
    {
        let mut others =
            Vec::from_iter((0..codes.len()).filter(|&it| it != row).map(|it| cosine(row, it)));
        others.sort_by(|a, b| b.total_cmp(a));
        for rank in 0..3 {
            assert!((cosine(row, found[rank] as usize - 1) - others[rank]).abs() < 1e-5);
            assert!((found[3 + rank] - others[rank]).abs() < 1e-5);
        }
    }
    let selves = desk.grid("neighbours m digits:test --among digits:test --count 1").concat();
    assert!(selves.into_iter().eq((1..=299).map(|row| row as f32)));
}

#[test]
fn the_baseline_counts_weights_and_no_label_is_shifted_or_rounded() {
    let desk = Desk::new();
    desk.write("data.csv", "x,label,w\n0.5,1,1\n1.5,1,1\n2.5,1,1\n3.5,20000001,97\n");
    // The entropy of a label that 3% of the weight has.
    assert!(desk.ok("train classifier data.csv --weights w --out m").contains("against 0.1347"));
    desk.refuses("predict m data.csv --out named.npy", 1, &["rounded"]);
    desk.refuses("eval m data.csv --steps 5", 2, &["likelihood"]);
    desk.write("five.txt", "a\nb\na\nb\na\n");
    desk.refuses("train classifier data.csv --labels five.txt", 1, &["5 labels for 4 rows"]);
}
