use crate::support::*;

/// Three measurements that follow one cause, and a word for its sign.
fn table(rows: &[Vec<f32>]) -> String {
    let line = |row: &Vec<f32>| {
        format!(
            "{:.2},{:.2},{:.2},{}\n",
            row[0],
            row[1],
            row[2],
            if row[3] > 0.0 { "=high" } else { "low" }
        )
    };
    format!("a,b,c,level\n{}", rows.iter().map(line).collect::<String>())
}

#[test]
fn percentiles_are_those_of_ordinary_rows_and_a_planted_fault_is_named() {
    let desk = Desk::new();
    let mut old = rows(2000, |_, noise| (1..5).map(|n| noise[0] + 0.15 * noise[n]).collect());
    desk.write("new.csv", table(&old.split_off(1500)));
    desk.write("old.csv", table(&old));
    desk.write("odd.csv", "a,b,c,level\n1.5,-1.5,1.5,=high\n-1,-1,,other\nNA,NA,NA,NA\n");
    for kind in ["nade --hidden 32,32", "rbm", "autoencoder --hidden 16,1 --pretrain-epochs 5"] {
        desk.ok(&format!("train {kind} old.csv --holdout 0.3 --epochs 80 --out m --force"));
        let explained = desk.grid("score m new.csv --explain");
        assert_eq!(
            Vec::from_iter(explained.iter().map(|row| row[0])),
            desk.grid("score m new.csv").concat()
        );
        for threshold in [50.0, 90.0] {
            let share = explained.iter().filter(|row| row[1] < threshold).count() as f32 / 5.0;
            assert!((share - threshold).abs() < 8.0, "{kind}: {share}");
        }

        let odd = desk.ok("score m odd.csv --explain");
        let odd = Vec::from_iter(odd.lines().map(|line| Vec::from_iter(line.split(','))));
        assert_eq!(odd[0][..5], ["score", "percentile", "column_1", "value_1", "expected_1"]);
        assert!(
            odd[1][1].parse::<f32>().unwrap() > 95.0 && odd[1][2..4] == ["b", "-1.5"],
            "{kind}"
        );
        assert!(odd[1][4].parse::<f32>().unwrap() > -0.5, "{kind}: {odd:?}");
        assert_eq!(odd[2][2..5], ["level", "other", "low"], "{kind}");
        assert_eq!(odd[3], [""; 11]);
        assert!(!desk.ok("score m new.csv --explain").contains(",=high"));
    }
    desk.refuses("score m odd.csv --explain --out why.npy", 2, &[".csv"]);
}
