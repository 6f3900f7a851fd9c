use std::fs;
use std::path::Path;

use anyhow::bail;
use spinglass_runner::dataset::{Blanks, Schema};
use spinglass_runner::{Destination, Format, Results};

use crate::support::*;

#[test]
fn a_destination_is_checked_before_any_work() {
    let folder = Folder::new();
    let (root, input) = (folder.0.path(), folder.file("input.csv", "1"));
    let (input, link) = (Path::new(&input), root.join("link.csv"));
    fs::hard_link(input, &link).unwrap();
    assert_refused(Destination::new(input, false, &[]), &["exists", "‹force›"]);
    assert_refused(Destination::new(&link, true, &[input]), &["is an input"]);
    assert_refused(Destination::new(root, true, &[]), &["is a folder"]);
    assert_refused(Destination::new(&root.join("no/out"), false, &[]), &["does not exist"]);
    assert_refused(Format::of(&root.join("out.xlsx")), &[".csv, .npy"]);
    let fasta = Format::of(&root.join("out.fasta")).unwrap();
    assert_refused(fasta.ensure_holds(None), &["FASTA holds sequences"]);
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
fn rows_come_back_in_their_own_form() {
    for (name, content, kind, expected) in [
        ("out.csv", "id,=a,b\n@x,5,0.1\ny,,2\n", "2=categorical", "name,'=a,b\n'@x,5,0.1\ny,,2\n"),
        ("out.csv", "3 2\n", "gaussian", "column_1,column_2\n3,2\n"),
        ("out.fasta", ">a b\nW-X\n", "categorical", ">a b\nW-X\n"),
        ("out.csv", ">a\nW-E\n", "categorical", "name,site_1,site_2,site_3\na,W,-,E\n"),
    ] {
        let (folder, dataset) = (Folder::new(), read(content).unwrap());
        let (schema, _) = Schema::infer(&dataset, &visible(kind)).unwrap();
        let path = folder.0.path().join(name);
        let columns = schema.encode(&dataset, Blanks::Keep).unwrap();
        Results::of_rows(&schema, dataset.row_names(), &columns).unwrap().save(&path).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    }
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    for mode in [0o600, 0o664] {
        let folder = Folder::new();
        let path = folder.file("private.csv", "old");
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        let destination = Destination::new(Path::new(&path), true, &[]).unwrap();
        destination.write(|file| Ok(write!(file, "new")?)).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, mode);
    }
}
