use crate::support::*;

/// Documents of uneven lengths on two topics, each with three words of its own and one shared.
fn library() -> String {
    let counts = rows(120, |_, noise| noise.iter().map(|x| (2.0 * x.abs()).ceil()).collect());
    let line = |(row, counts): (usize, &Vec<f32>)| {
        let words = (0..3).map(|word| format!(" {}:{}", 1 + 3 * (row % 2) + word, counts[word]));
        format!("topic{}{} 7:{}\n", row % 2, words.collect::<String>(), counts[3])
    };
    counts.iter().enumerate().map(line).collect()
}

#[test]
fn an_autoencoder_finds_the_topics_and_keeps_each_documents_length() {
    let desk = Desk::new();
    desk.write("library.svm", library() + "topic0\n");
    desk.ok("train autoencoder library.svm --hidden 12,2 --out m");
    assert!(desk.json("eval m library.svm")["precision_at_31"].as_f64() > Some(0.97));
    desk.write("new.svm", "0 1:1 2:1 7:1\n0 1:100 2:100 7:100 99:5\n0 1:1 5:1 7:1\n0\n");
    let back = desk.grid("reconstruct m new.svm");
    assert!(
        (back[1].iter().sum::<f32>() - 300.0).abs() < 0.01
            && back[1][3..6].iter().sum::<f32>() < 15.0
    );
    let scores = desk.grid("score m new.svm").concat();
    assert!((scores[0] - scores[1]).abs() < 1e-4 && scores[2] > scores[0] && scores[3].is_nan());
}

#[test]
fn an_rbm_draws_documents_on_one_topic_at_a_time() {
    let desk = Desk::new();
    desk.write("library.svm", library());
    desk.ok("train rbm library.svm --hidden 4 --epochs 200 --steps 3 --out m");
    let drawn = desk.grid("sample m --count 200");
    let is_pure = |row: &&Vec<f32>| row[..3] == [0.0; 3] || row[3..6] == [0.0; 3];
    assert!(drawn.iter().filter(is_pure).count() > 160);
    assert!(drawn.iter().all(|row| row.iter().sum::<f32>() == drawn[0].iter().sum::<f32>()));
    let [exact, annealed] = ["exact", "ais"].map(|method| {
        desk.json(&format!("eval m library.svm --method {method}"))["log_likelihood"]
            .as_f64()
            .unwrap()
    });
    assert!((exact - annealed).abs() < 0.3, "{exact} against {annealed}");
    for job in ["dbn --pretrain-epochs 2", "classifier"] {
        desk.ok(&format!("train {job} library.svm --epochs 2 --out other --force"));
        desk.ok("eval other library.svm");
    }
    desk.refuses("train boltzmann library.svm", 2, &["rbm"]);
}
