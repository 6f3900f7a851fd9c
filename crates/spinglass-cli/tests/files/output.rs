use std::fs;
use std::path::Path;

use anyhow::bail;
use candle_core::{Device, Tensor};
use spinglass_cli::Destination;
use spinglass_cli::dataset::{Blanks, Schema, load_codes};
use spinglass_cli::output::RowsOut;

use crate::support::*;

#[test]
fn a_destination_is_checked_before_any_work() {
    let folder = Folder::new();
    let (root, input) = (folder.0.path(), folder.file("input.csv", "1"));
    let (input, link) = (Path::new(&input), root.join("link.csv"));
    fs::hard_link(input, &link).unwrap();
    assert_refused(Destination::new(input, false, &[]), &["exists", "--force"]);
    assert_refused(Destination::new(&link, true, &[input]), &["is an input"]);
    assert_refused(Destination::new(root, true, &[]), &["is a folder"]);
    assert_refused(Destination::new(&root.join("no/out"), false, &[]), &["does not exist"]);
    assert_refused(RowsOut::new(Some(&root.join("out.xlsx")), false, &[]), &[".csv, .npy"]);
    let fasta = RowsOut::new(Some(&root.join("out.fasta")), false, &[]).unwrap();
    assert_refused(fasta.check_suits(None), &["FASTA holds sequences"]);
    assert_eq!(fs::read_dir(root).unwrap().count(), 2);
}

#[test]
fn only_a_finished_forced_write_replaces_a_file() {
    let folder = Folder::new();
    let path = folder.0.path().join("model");
    let [gentle, forced] = [false, true].map(|force| Destination::new(&path, force, &[]).unwrap());
    folder.file("model", "good");
    let permissions = fs::metadata(&path).unwrap().permissions();
    assert_refused(gentle.write(|file| Ok(write!(file, "new")?)), &["cannot write"]);
    assert_refused(forced.write(|_| bail!("stopped")), &["stopped"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "good");
    forced.write(|file| Ok(write!(file, "new")?)).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    assert_eq!(fs::metadata(&path).unwrap().permissions(), permissions);
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 1);
}

#[test]
fn codes_are_read_back_as_written() {
    let folder = Folder::new();
    let header = ["code_1", "code_2"].map(String::from);
    let names: Vec<_> = ["=1+1", "7", "7", "a,b", "", "5", "4", "3"].map(String::from).into();
    let rows: Vec<_> = (0..8).map(|row| vec![row as f32, 1e-7]).collect();
    let codes = Tensor::new(rows.clone(), &Device::Cpu).unwrap();
    for (file, given, kept) in
        [("a.csv", true, true), ("b.csv", false, false), ("c.npy", true, false)]
    {
        let path = folder.0.path().join(file);
        let out = RowsOut::new(Some(&path), false, &[]).unwrap();
        out.numbers(&header, given.then_some(&names), &codes).unwrap();
        let (found, found_names) = load_codes(path.to_str().unwrap()).unwrap();
        assert_eq!(found.to_vec2::<f32>().unwrap(), rows);
        assert_eq!(found_names.as_ref(), kept.then_some(&names));
    }
}

#[test]
fn rows_come_back_in_their_own_form() {
    for (name, content, kind, expected) in [
        ("out.csv", "id,=a,b\n@x,5,0.1\ny,,2\n", "2=categorical", "name,'=a,b\n'@x,5,0.1\ny,,2\n"),
        ("out.csv", "3 2\n", "gaussian", "column_1,column_2\n3,2\n"),
        ("out.fasta", ">a b\nW-X\n", "categorical", ">a b\nW-X\n"),
        ("out.csv", ">a\nW-E\n", "categorical", "name,site_1,site_2,site_3\na,W,-,E\n"),
    ] {
        let (folder, table) = (Folder::new(), read(content).unwrap());
        let (schema, _) = Schema::infer(&table, &visible(kind)).unwrap();
        let path = folder.0.path().join(name);
        let out = RowsOut::new(Some(&path), false, &[]).unwrap();
        out.rows(&schema, table.row_names(), &schema.encode(&table, Blanks::Keep).unwrap())
            .unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    }
}
