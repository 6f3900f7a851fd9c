use std::collections::HashMap;

use candle_core::{Device, Tensor};
use safetensors::SafeTensors;

use crate::support::*;

const TRAIN: &str = "train autoencoder data.csv --pretrain-epochs 1 --epochs 1";

type Change = dyn Fn(&mut HashMap<String, String>, &mut HashMap<String, Tensor>);

fn desk_with_a_model() -> Desk {
    let desk = Desk::new();
    desk.csv("data.csv", &rows(30, |_, noise| noise.to_vec()));
    desk.ok(&format!("{TRAIN} --out m"));
    desk
}

#[test]
fn an_output_that_would_lose_something_or_cannot_be_written() {
    let desk = desk_with_a_model();
    desk.refuses(&format!("{TRAIN} --out m"), 1, &["m exists", "--force"]);
    desk.refuses(&format!("{TRAIN} --out data.csv --force"), 1, &["input"]);
    desk.refuses(&format!("{TRAIN} --out n --log data.csv --force"), 1, &["input"]);
    desk.refuses(&format!("{TRAIN} --out n --log n"), 1, &["--log"]);
    desk.refuses(&format!("{TRAIN} --out n --log ./n.partial"), 1, &["--log"]);
    desk.refuses(&format!("{TRAIN} --out n --resume --log m"), 1, &["--log", "m exists"]);
    desk.refuses(&format!("{TRAIN} --out {}", "n".repeat(253)), 1, &["cannot write"]);
    desk.refuses("encode m data.csv --out codes.txt", 2, &[".csv"]);
    desk.refuses(&format!("{TRAIN} --out nowhere/m"), 1, &["nowhere", "does not exist"]);
    desk.refuses("encode m data.csv --out data.csv --force", 1, &["input"]);
    desk.refuses("export m --out m --force", 1, &["input"]);
    desk.refuses("export m --out m.txt", 2, &[".safetensors"]);
    desk.write("n.partial", "hours of work");
    desk.refuses(&format!("{TRAIN} --out n"), 1, &["--resume", "--force"]);
}

#[test]
fn with_no_out_each_run_takes_a_new_name() {
    let desk = desk_with_a_model();
    desk.ok(TRAIN);
    desk.ok(TRAIN);
    let names: Vec<_> = desk.files().into_keys().collect();
    assert_eq!(names, ["autoencoder-2.safetensors", "autoencoder.safetensors", "data.csv", "m"]);
}

#[test]
fn settings_that_cannot_work() {
    let desk = desk_with_a_model();
    desk.refuses(&format!("{TRAIN} --hidden 10000000,10000000,2"), 1, &["GB", "smaller"]);
    desk.refuses(&format!("{TRAIN} --hidden 5,0"), 2, &["--hidden"]);
    desk.refuses(&format!("{TRAIN} --optimizer cg --learning-rate 0.1"), 2, &["adamw"]);
    for flag in ["--batch-size 0", "--holdout 1", "--learning-rate nan", "--threads 0", "--steps 0"]
    {
        desk.refuses(&format!("{TRAIN} {flag}"), 2, &[flag.split(' ').next().unwrap()]);
    }
    desk.refuses(
        &format!("{TRAIN} --learning-rate 1e38 --force --out m"),
        1,
        &["fine-tuning", "lower learning rate"],
    );
}

#[test]
fn rows_that_do_not_suit() {
    let desk = desk_with_a_model();
    desk.csv("narrow.csv", &rows(5, |_, noise| noise[..4].to_vec()));
    desk.refuses("score m narrow.csv", 1, &["4", "6"]);
    desk.refuses("decode m narrow.csv", 1, &["4 columns", "codes have 2"]);
    desk.refuses("eval m missing.csv", 1, &["missing.csv"]);
    desk.npy("whole.npy", &rows(50, |_, noise| noise.to_vec()));
    desk.write("cut.npy", &desk.read("whole.npy")[..300]);
    desk.refuses("train autoencoder cut.npy", 1, &["cut.npy"]);
}

#[test]
fn model_files_that_are_damaged_foreign_or_from_the_future() {
    let desk = desk_with_a_model();
    let bytes = desk.read("m");
    desk.write("cut", &bytes[..bytes.len() - 9]);
    desk.refuses("info cut", 1, &["cut", "not a whole"]);
    desk.refuses("eval data.csv m", 1, &["data.csv", "not a whole"]);

    let header = SafeTensors::read_metadata(&bytes).unwrap().1.metadata().clone().unwrap();
    let rewritten = |change: &Change| {
        let (mut header, mut tensors) =
            (header.clone(), candle_core::safetensors::load_buffer(&bytes, &Device::Cpu).unwrap());
        change(&mut header, &mut tensors);
        desk.write("other", safetensors::serialize(tensors, Some(header)).unwrap());
    };
    rewritten(&|header, _| header.clear());
    desk.refuses("info other", 1, &["another program"]);
    rewritten(&|header, _| drop(header.insert("format_version".into(), "4".into())));
    desk.refuses("info other", 1, &["version 4", "upgrade"]);
    for (from, to) in
        [(r#""width":6"#, r#""width":9"#), (r#""count":1"#, r#""count":6000000000000"#)]
    {
        rewritten(&move |header, _| {
            drop(header.insert("columns".into(), header["columns"].replace(from, to)))
        });
        desk.refuses("info other", 1, &["damaged"]);
    }
    rewritten(&|_, tensors| tensors["encoder.0.weight"].zero_set().unwrap());
    assert!(desk.run("info other", 0).1.contains("damaged") && desk.run("info m", 0).1.is_empty());
    rewritten(&|_, tensors| drop(tensors.remove("decoder.0.bias")));
    desk.refuses("info other", 1, &["damaged", "decoder.0.bias"]);
    rewritten(&|_, tensors| {
        drop(
            tensors
                .insert("scaling.scale".into(), Tensor::new(&[f32::NAN; 6], &Device::Cpu).unwrap()),
        )
    });
    desk.refuses("info other", 1, &["damaged", "NaN"]);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    let desk = desk_with_a_model();
    desk.write("page.html", "a good page");
    let before = desk.files();
    for words in [format!("{TRAIN} --out m"), "report m data.csv --out page.html".into()] {
        let script = format!("ulimit -f 1; exec \"$0\" {words} --force");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_spinglass")]).current_dir(desk.path(""));
        let output = shell.output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("error: cannot write"));
        assert!(output.status.code() == Some(1) && desk.files() == before);
    }
}

#[test]
fn every_command_has_an_example_in_its_help_and_a_completion() {
    let (desk, mut commands) = (Desk::new(), 0);
    let (help, script) = (desk.ok("--help"), desk.ok("completions bash"));
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for command in lines.map_while(|line| line.split_whitespace().next()).filter(|&it| it != "help")
    {
        let own = desk.ok(&format!("{command} --help"));
        assert!(own.split_once("Example:").unwrap().1.contains(&format!("spinglass {command}")));
        assert!(script.contains(command));
        commands += 1;
    }
    assert!(commands > 15);
}
