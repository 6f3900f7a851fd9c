use crate::support::*;

/// Animals of three kinds. The mass follows the length, and only hares are wild.
fn zoo(len: usize) -> String {
    let line = |row: &Vec<f32>| {
        let (number, length) = (row[0] as usize, 40.0 + 15.0 * (row[0] % 3.0) + 4.0 * row[1]);
        let (kind, mass) = (["cat", "hare", "sheep dog"][number % 3], length / 5.0 + row[2]);
        format!(
            "a{number},{kind},{length:.1},{mass:.2},{}\n",
            if kind == "hare" { "Yes" } else { "No" }
        )
    };
    let noise = rows(len, |row, noise| vec![row as f32, noise[0], 0.4 * noise[1]]);
    "id,kind,length,mass,wild\n".to_owned() + &noise.iter().map(line).collect::<String>()
}

fn desk_with(job: &str) -> Desk {
    let desk = Desk::new();
    desk.write("zoo.csv", zoo(150) + "a150,,55,NA,Yes\n");
    desk.ok(&format!("train {job} zoo.csv --out m"));
    desk
}

#[test]
fn both_kinds_fill_a_mixed_table_and_change_nothing_else() {
    for job in ["autoencoder", "rbm --hidden 8 --epochs 300 --steps 3"] {
        let desk = desk_with(job);
        let given = "\u{feff}Zoo;;;;;\r\nWILD;note;mass;length;kind;id\r\n\r\n\
            Yes; \"a;b\" ;11,00;55; NA ;=1+1\r\nno;;;40;\"cat\";x\r\n;;14;70;;y";
        desk.write("new.csv", given.replace(" \"a;b\" ", "\"a;b\""));
        let filled = desk.ok("fill m new.csv");
        let (start, rest) = filled.split_once("\r\nno;;").unwrap();
        let (mass, end) = rest.split_once(';').unwrap();
        assert_eq!(
            start,
            "\u{feff}Zoo;;;;;\r\nWILD;note;mass;length;kind;id\r\n\r\nYes;\"a;b\";11,00;55; hare ;=1+1"
        );
        assert_eq!(end, "40;\"cat\";x\r\nNo;;14;70;sheep dog;y");
        assert!(
            mass.contains(',')
                && (mass.replace(',', ".").parse::<f32>().unwrap() - 8.0).abs() < 0.6,
            "{mass}"
        );
    }
}

#[test]
fn fill_keeps_a_files_encoding_and_its_spaces() {
    let desk = desk_with("autoencoder");
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes));
    let text =
        "\u{feff}kind\tlength\tmass\twild\tnote\n\t40\t8\tNo\t\"größer\nals\"\nhare\t55\t11\t?\t\n";
    desk.write("wide.txt", utf16(text));
    desk.ok("fill m wide.txt --out wide.tsv");
    assert_eq!(
        desk.read("wide.tsv"),
        utf16(&text.replace("\n\t40", "\ncat\t40").replace('?', "Yes"))
    );
    desk.write("r.txt", b"# caf\xe9\n  kind length  mass wild\n    NA     70  14.0   No\n");
    desk.ok("fill m r.txt --out filled.txt");
    assert_eq!(
        desk.read("filled.txt"),
        b"# caf\xe9\n  kind length  mass wild\n    \"sheep dog\"     70  14.0   No\n"
    );
}

#[test]
fn a_category_not_seen_in_training_is_missing_strange_copied_and_counted() {
    for job in ["autoencoder", "rbm --hidden 8 --epochs 100 --steps 3"] {
        let desk = desk_with(job);
        let lines =
            ["lynx", "Lynx", "NA", "cat", "hare", "sheep dog"].map(|it| format!("{it},40,8,No\n"));
        desk.write("new.csv", "kind,length,mass,wild\n".to_owned() + &lines.concat());
        let codes = desk.grid("encode m new.csv");
        assert_eq!(codes[0], codes[2]);
        let scores = desk.grid("score m new.csv").concat();
        assert!(
            scores[0].is_finite() && scores[2..].iter().all(|&other| scores[0] > other),
            "{scores:?}"
        );
        let (filled, notes) = desk.run("fill m new.csv", 0);
        assert!(filled.contains("\nlynx,40,8,No\nLynx,40,8,No\ncat,"), "{filled}");
        assert!(
            notes.contains("line 2, column `kind`: `lynx` was not seen in training (2 cells"),
            "{notes}"
        );
        assert!(desk.ok("fill m new.csv new.csv").contains("\nlynx,40,8,No\n"));
    }
}

#[test]
fn a_row_with_blanks_scores_like_whole_ones_and_an_empty_one_has_no_score() {
    let desk = desk_with("autoencoder");
    desk.write("new.csv", "kind,length,mass,wild\ncat,40,NA,No\ncat,70,NA,Yes\nNA,NA,NA,NA\n");
    let (scores, usual) = (desk.grid("score m new.csv").concat(), desk.grid("score m zoo.csv"));
    let strangest = usual.iter().map(|row| row[1]).fold(0.0, f32::max);
    assert!(scores[0] < strangest && scores[1] > strangest && scores[2].is_nan(), "{scores:?}");
    assert!(desk.json("eval m new.csv")["squared_error"].is_f64());
}

#[test]
fn an_rbm_learns_how_closely_measurements_go_together() {
    let desk = Desk::new();
    desk.csv(
        "data.csv",
        &rows(190, |_, noise| vec![100.0 * noise[0], 5.0 - noise[0] + 0.4 * noise[1]]),
    );
    desk.ok("train rbm data.csv --hidden 8 --epochs 400 --steps 3 --out m");
    let drawn = desk.grid("sample m --count 4000");
    assert!((rms(drawn.iter().map(|row| row[0])) / 100.0 - 1.0).abs() < 0.15);
    // With the columns' own widths as their noise, these would be at best 1.47 and −7.52.
    assert!(rms(drawn.iter().map(|row| row[1] - 5.0 + row[0] / 100.0)) < 0.8);
    assert!(desk.json("eval m data.csv")["log_likelihood"].as_f64() > Some(-7.1));
}

#[test]
fn train_says_what_it_made_of_each_column_and_names_travel() {
    let desk = Desk::new();
    desk.write("zoo.csv", zoo(20));
    let (_, notes) = desk.run("train rbm zoo.csv --epochs 1 --out m", 0);
    for said in [
        "`id` holds identifiers",
        "`kind`: words (`cat`",
        "`length`, `mass`: numbers",
        "`wild`: yes or no",
    ] {
        assert!(notes.contains(said), "{notes}");
    }
    assert!(desk.ok("reconstruct m zoo.csv").starts_with("id,kind,length,mass,wild\na0,"));
    desk.ok("sample m --out drawn.npy");
    desk.ok("sample m --out drawn.csv");
    assert_eq!(desk.ok("score m drawn.npy"), desk.ok("score m drawn.csv"));
}

#[test]
fn commas_in_a_column_of_text_say_nothing_of_the_numbers() {
    let desk = Desk::new();
    desk.write("points.csv", "x,y,tags\n1.5,2.5,\"3,5\"\n2.5,,red\n4.5,0.5,blue\n");
    desk.ok("train rbm points.csv --ignore tags --epochs 5 --out m");
    desk.ok("fill m points.csv --out filled.csv");
    assert_eq!(desk.grid("score m filled.csv").len(), 3);
    desk.write("thousands.csv", "x,tags\n\"1,234\",\"3,5\"\n\"2,500\",red\n900,blue\n");
    desk.refuses("train rbm thousands.csv --ignore tags", 1, &["thousands"]);
}

#[test]
fn a_first_row_of_known_words_is_no_header() {
    let desk = Desk::new();
    desk.write("words.csv", "red,wet\nblue,dry\ngreen,dry\n".repeat(5));
    desk.ok("train rbm words.csv --epochs 5 --out m");
    desk.write("two.csv", "Red,wet\nblue,dry\n");
    assert_eq!(desk.grid("score m two.csv"), desk.grid("score m words.csv")[..2]);
}
