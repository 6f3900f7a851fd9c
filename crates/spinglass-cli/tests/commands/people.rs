//! Rows that are one person's, and words that few people have.

use crate::support::*;

/// 80 pupils with six marks each. Only the first plays the theremin.
fn marks(columns: &[usize]) -> String {
    let line = |(row, noise): (usize, Vec<f32>)| {
        let pupil = row % 80;
        let instrument = if pupil == 0 { "theremin" } else { ["flute", "drum", "horn"][pupil % 3] };
        let mark = if pupil == 1 { 950.0 + 7.0 * (row / 80) as f32 } else { 60.0 + 9.0 * noise[0] };
        let name = format!(
            "Pupil {}{}",
            char::from(b'a' + pupil as u8 / 9),
            char::from(b'a' + pupil as u8 % 9)
        );
        let height = 130 + pupil * 37 % 50;
        [
            (5_310_001 + 13 * pupil).to_string(),
            name,
            height.to_string(),
            instrument.into(),
            format!("{mark:.0}"),
        ]
    };
    let header = ["roll", "pupil", "height", "instrument", "mark"].map(String::from);
    let lines = rows(480, |_, noise| noise.to_vec()).into_iter().enumerate().map(line);
    let picked =
        |cells: [String; 5]| Vec::from_iter(columns.iter().map(|&it| &*cells[it])).join(",") + "\n";
    [header].into_iter().chain(lines).map(picked).collect()
}

#[test]
fn a_repeated_identifier_is_never_stored_and_its_rows_count_once() {
    let desk = Desk::new();
    for columns in [&[0, 1, 2, 3, 4][..], &[1, 2, 3, 4], &[0, 3, 4], &[1, 4]] {
        desk.write("marks.csv", marks(columns));
        let (_, notes) =
            desk.run("train nade marks.csv --epochs 2 --holdout 0.11 --out model --force", 0);
        // Nine whole pupils come nearest to the 53 rows that were asked for.
        assert!(notes.contains("80 people") && notes.contains("54 held out"), "{notes}");
        desk.ok("report model --out page.html --force");
        let kept = [desk.read("model"), desk.read("page.html")].concat();
        let kept = String::from_utf8_lossy(&kept).into_owned() + &desk.ok("sample model");
        assert!(
            ["Pupil ", "theremin", "5310"]
                .iter()
                .all(|secret| !kept.contains(&format!("\"{secret}"))
                    && !kept.contains(&format!("\n{secret}")))
        );
        let drawn = fields(&desk.ok("sample model --count 2000"));
        assert_eq!(drawn[0].len(), columns.iter().filter(|&&it| it > 1).count());
        assert!(drawn.iter().all(|row| row[row.len() - 1].parse::<f32>().unwrap() < 500.0));
    }
}

#[test]
fn what_many_rows_share_stays_and_any_column_can_be_the_group() {
    let desk = Desk::new();
    let line =
        |row: usize| format!("{},C{1}x,illness {1},{2}\n", row % 8, row * row % 41, row % 13);
    desk.write(
        "cases.csv",
        String::from("ward,code,illness,days\n") + &String::from_iter((0..900).map(line)),
    );
    desk.ok("train nade cases.csv --epochs 1 --out all");
    assert!(desk.ok("sample all").starts_with("ward,code,illness,days\n"));
    let (_, notes) = desk.run("train nade cases.csv --group ward --epochs 1 --out grouped", 0);
    assert!(
        notes.contains("8 people") && desk.ok("sample grouped").starts_with("code,illness,days\n")
    );
    desk.refuses("train nade cases.csv --group wing", 1, &["--group", "wing"]);
}

#[test]
fn a_small_table_stores_no_word_of_many_that_one_row_has() {
    let desk = Desk::new();
    let line = |row: usize| {
        format!(
            "{},{}\n",
            row % 7,
            if row < 15 { format!("solo{row}z") } else { format!("club {}", row % 3) }
        )
    };
    desk.write("small.csv", String::from("size,club\n") + &String::from_iter((0..60).map(line)));
    desk.ok("train nade small.csv --epochs 1 --out model");
    let stored = String::from_utf8_lossy(&desk.read("model")).into_owned();
    assert!(stored.contains("club 2") && !stored.contains("solo"));
}

#[test]
fn rare_words_and_codes_are_pooled_and_common_ones_keep_their_shares() {
    let desk = Desk::new();
    let line = |row: usize| match row % 10 {
        0 | 1 => format!("{},mill,7\n", row % 9),
        2..=4 => format!("{},farm,8\n", row % 9),
        _ => format!("{},shop {row},{}\n", row % 9, 100 + row),
    };
    desk.write(
        "jobs.csv",
        String::from("years,place,code\n") + &String::from_iter((0..3000).map(line)),
    );
    desk.ok("train nade jobs.csv --visible code=categorical --hidden 32 --out model");
    let drawn = fields(&desk.ok("sample model --count 4000"));
    for (column, word, real) in
        [(1, "mill", 0.2), (1, "(other)", 0.5), (2, "8", 0.3), (2, "(other)", 0.5)]
    {
        assert!((share(&drawn, |row| row[column] == word) - real).abs() < 0.04, "{word}");
    }
    desk.write("new.csv", "years,place,code\n3,shop 5,105\n3,kiosk,9999\n3,,\n3,kiosk,\n");
    let (scores, filled) = (desk.grid("score model new.csv"), desk.ok("fill model new.csv"));
    assert_eq!(scores[0], scores[1]);
    assert!(
        !filled.contains("other") && !filled.contains(",\n") && filled.contains("\n3,kiosk,9999\n")
    );
}

#[test]
fn people_with_many_rows_or_a_telling_heading_are_found_too() {
    let desk = Desk::new();
    for (header, people) in [("code,who", 45), ("patient_id,who", 9)] {
        let line = |row: usize| {
            let person = row * 7 % 101 % people;
            format!("{},Ms Q{person}z,{},{}\n", 10 + person, ["f", "m"][person % 2], row % 17)
        };
        desk.write(
            "runs.csv",
            format!("{header},sex,laps\n") + &String::from_iter((0..900).map(line)),
        );
        let ignored = if people > 9 { "--ignore code" } else { "" };
        desk.ok(&format!("train nade runs.csv {ignored} --epochs 1 --out model --force"));
        assert!(desk.ok("sample model").starts_with("sex,laps\n"), "{header}");
    }
    let line = |row: usize| format!("{},{}\n", row % 7, if row < 2 { "Ms Quill" } else { "" });
    desk.write("notes.csv", String::from("laps,contact\n") + &String::from_iter((0..60).map(line)));
    desk.ok("train nade notes.csv --epochs 1 --out model --force");
    assert!(!String::from_utf8_lossy(&desk.read("model")).contains("Quill"));
}
