//! The command is a thin front end: a program gets the same models from rows in memory.

use spinglass_runner::{Column, Family, Options, Table, train};

use crate::support::*;

const LEN: usize = 230;

/// Only the lengths of the stages are set, so every other default must agree.
#[track_caller]
fn assert_same_model(desk: &Desk, family: Family, data: &str, table: &Table) {
    let pretrain_epochs = family.offers("pretrain_epochs", None).then_some(2);
    let pretraining = pretrain_epochs.map_or(String::new(), |it| format!("--pretrain-epochs {it}"));
    desk.ok(&format!(
        "train {family} {data} --epochs 3 {pretraining} --seed 5 --out command --force"
    ));
    let options = Options { epochs: Some(3), pretrain_epochs, seed: 5, ..Options::new(family) };
    train(table, &options, &()).unwrap().save(desk.path("program")).unwrap();
    assert!(desk.tensors("command") == desk.tensors("program"), "{family} on {data}");
}

fn labelled(desk: &Desk, table: Table) -> Table {
    let labels = (0..LEN).map(|row| ["1", "2", "3"][row % 3]);
    desk.write("labels.txt", Vec::from_iter(labels.clone()).join("\n"));
    table.with_labels(labels)
}

#[test]
fn an_array_trains_every_kind_as_its_file_does() {
    let desk = Desk::new();
    let bits =
        rows(LEN, |_, noise| noise[1..].iter().map(|x| f32::from(x + noise[0] > 0.0)).collect());
    desk.npy("bits.npy", &bits);
    let table = labelled(&desk, Table::from_array(bits.concat(), &[LEN, 5]).unwrap());
    for &family in Family::ALL {
        assert_same_model(&desk, family, "bits.npy --labels labels.txt", &table);
    }
}

#[test]
fn columns_train_as_their_csv_does() {
    let desk = Desk::new();
    let noise = rows(LEN, |_, noise| noise.to_vec());
    let size =
        |row: usize| if row % 9 == 4 { f64::NAN } else { f64::from(noise[row][0]) / 3.0 + 7.0 };
    let hue =
        |row: usize| (row % 7 != 2).then_some(if noise[row][1] > 0.3 { "red" } else { "blue" });
    let line = |row| format!("r{row},{},{},{}\n", size(row), row % 4, hue(row).unwrap_or(""));
    desk.write(
        "data.csv",
        String::from("id,size,rooms,hue\n") + &String::from_iter((0..LEN).map(line)),
    );
    let table = Table::from_columns([
        ("id", Column::Words((0..LEN).map(|row| Some(format!("r{row}"))).collect())),
        ("size", Column::Numbers((0..LEN).map(size).collect())),
        ("rooms", Column::Numbers((0..LEN).map(|row| (row % 4) as f64).collect())),
        ("hue", Column::Words((0..LEN).map(|row| hue(row).map(String::from)).collect())),
    ]);
    let table = labelled(&desk, table.unwrap());
    for family in [Family::Autoencoder, Family::Classifier, Family::Rbm, Family::Dbn, Family::Dbm] {
        assert_same_model(&desk, family, "data.csv --labels labels.txt", &table);
    }
}

#[test]
fn a_sparse_matrix_trains_as_its_svmlight_file_does() {
    let desk = Desk::new();
    let entries = |row: u32| [(row % 5, 1 + row % 3), (5 + row % 7, 2)];
    let line = |row| {
        entries(row)
            .iter()
            .fold("0".into(), |line: String, (word, count)| format!("{line} {}:{count}", word + 1))
    };
    desk.write("posts.svm", Vec::from_iter((0..LEN as u32).map(line)).join("\n"));
    let (words, counts): (Vec<u32>, Vec<u32>) = (0..LEN as u32).flat_map(entries).unzip();
    let table = Table::from_csr(&Vec::from_iter((0..=LEN).map(|row| 2 * row)), &words, &counts, 12)
        .unwrap();
    for family in [Family::Autoencoder, Family::Rbm] {
        assert_same_model(&desk, family, "posts.svm", &table);
    }
}

#[test]
fn a_kinds_help_shows_only_the_flags_that_it_has_a_use_for() {
    let desk = Desk::new();
    let special = [
        "--pretrain-epochs",
        "--optimizer",
        "--jitter",
        "--sampler",
        "--chains",
        "--order",
        "--hidden-units",
        "--recipe",
        "paper",
    ];
    for (kind, own) in [
        ("autoencoder", "--pretrain-epochs --optimizer --jitter --recipe paper"),
        ("classifier", "--pretrain-epochs --optimizer --jitter --recipe paper"),
        ("rbm", "--sampler --chains --hidden-units --recipe"),
        ("boltzmann", "--sampler --chains --order"),
        ("belief-net", "--chains --recipe"),
        ("dbn", "--pretrain-epochs --sampler --chains"),
        ("dbm", "--pretrain-epochs --sampler --chains --recipe"),
    ] {
        let help = desk.ok(&format!("train {kind} --help"));
        assert_eq!(
            Vec::from_iter(special.into_iter().filter(|flag| help.contains(flag))).join(" "),
            own
        );
        assert!(help.contains("--epochs") && help.contains(&format!("spinglass train {kind} ")));
    }
    let whole = desk.ok("train --help");
    assert!(special.iter().all(|flag| whole.contains(flag)));
}
