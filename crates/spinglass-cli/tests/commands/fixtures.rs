//! Models that earlier builds saved. Add to them, and never save one again.

use std::fs;
use std::path::Path;

use crate::support::*;

/// `KIND.DATA.safetensors` has what `COMMAND` made of its data in `KIND.DATA.COMMAND.csv`.
#[test]
fn every_stored_model_opens_and_gives_the_same_outputs() {
    let (desk, mut checked) = (Desk::new(), 0);
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap()
    {
        let file = file.unwrap();
        desk.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    let files = desk.files();
    for (name, expected) in &files {
        let [kind, stem, command, "csv"] = Vec::from_iter(name.split('.'))[..] else { continue };
        let data = files.keys().find(|name| name.starts_with(&format!("{stem}."))).unwrap();
        let found = desk.ok(&format!("{command} {kind}.{stem}.safetensors {data}"));
        let cells = |text| Vec::from_iter(str::split(text, [',', '\n']));
        let (found, expected) = (cells(&found), cells(str::from_utf8(expected).unwrap()));
        assert_eq!(found.len(), expected.len(), "{name}");
        for (found, expected) in found.into_iter().zip(expected) {
            match (found.parse::<f64>(), expected.parse::<f64>()) {
                (Ok(found), Ok(expected)) => assert!((found - expected).abs() < 1e-3, "{name}"),
                _ => assert_eq!(found, expected, "{name}"),
            }
        }
        checked += 1;
    }
    assert_eq!(checked, files.keys().filter(|name| name.ends_with(".safetensors")).count());
    assert!(checked >= 9);
}

#[test]
fn the_settings_of_a_stored_model_have_the_names_of_a_new_one() {
    let (desk, fixtures) =
        (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    desk.write("old", fs::read(fixtures.join("rbm.spins.safetensors")).unwrap());
    desk.write("net", fs::read(fixtures.join("autoencoder.posts.safetensors")).unwrap());
    let [rbm, net] =
        ["old", "net"].map(|name| desk.json(&format!("info {name}"))["settings"].clone());
    assert!(rbm["training"]["l1_cost"].is_number(), "{rbm}");
    assert!(net["pretraining"]["initial_std_dev"].is_number(), "{net}");
    assert!(net["pretraining"]["divergence"]["low_momentum_epochs"].is_number(), "{net}");
}
