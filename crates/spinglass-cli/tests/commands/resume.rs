#![cfg(unix)]

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::*;

const JOB: &str = "train autoencoder digits --hidden 60,30,2 --pretrain-epochs 40";

fn signal(child: &Child, name: &str) {
    let status = Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status();
    assert!(status.unwrap().success());
}

/// Starts a run, and returns once it has logged this text.
fn start_until(desk: &Desk, words: &str, logged: &str) -> Child {
    let mut child =
        desk.command(&format!("{words} --log log")).stderr(Stdio::piped()).spawn().unwrap();
    while !std::fs::read_to_string(desk.path("log")).is_ok_and(|log| log.contains(logged)) {
        assert!(child.try_wait().unwrap().is_none(), "the run ended before {logged}");
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

pub fn interrupt_at(desk: &Desk, words: &str, logged: &str) {
    let child = start_until(desk, words, logged);
    signal(&child, "INT");
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("--resume")
    );
}

#[test]
fn a_run_interrupted_in_each_stage_ends_with_the_tensors_of_one_left_alone() {
    for main_stage in [
        "--epochs 100 --optimizer adamw",
        "--epochs 40 --optimizer soap --hide 0.1",
        "--epochs 30 --optimizer cg --batch-size 200",
    ] {
        let desk = Desk::new();
        desk.ok(&format!("{JOB} {main_stage} --out alone"));
        let job = format!("{JOB} {main_stage} --out m --resume");
        for logged in [r#""pretraining":0"#, r#""pretraining":1"#, r#""finetuning","epoch":2"#] {
            interrupt_at(&desk, &job, logged);
            assert!(!desk.path("m").exists());
            assert!(desk.run("eval m.partial digits:test", 0).1.contains("unfinished"));
        }
        assert!(desk.run(&job, 0).1.contains("Resuming fine-tuning"));
        assert!(desk.tensors("m") == desk.tensors("alone") && !desk.path("m.partial").exists());

        let finished = desk.files();
        assert!(desk.run(&job, 0).1.contains("already finished") && desk.files() == finished);
    }
}

#[test]
fn a_killed_run_leaves_the_old_model_and_resumes_from_its_last_save() {
    let desk = Desk::new();
    desk.ok(&format!("{JOB} --epochs 200 --out alone"));
    desk.write("m", "a good model");
    let job = format!("{JOB} --epochs 200 --out m --force");
    let mut child = start_until(&desk, &job, r#""pretraining":1"#);
    // A pause makes a save fall due however fast the machine is.
    signal(&child, "STOP");
    std::thread::sleep(Duration::from_millis(3100));
    signal(&child, "CONT");
    while !desk.path("m.partial").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(desk.read("m"), b"a good model");
    // Even a refused run would clear this away, and `refuses` expects no change.
    std::fs::remove_file(desk.path(".m.lock")).unwrap();
    desk.refuses(&job.replace("--force", "--resume"), 1, &["--resume --force"]);
    assert!(desk.run(&format!("{job} --resume"), 0).1.contains("Resuming"));
    assert!(desk.tensors("m") == desk.tensors("alone"));
}

#[test]
fn a_resume_of_another_job_names_the_difference() {
    let desk = Desk::new();
    let job = format!("{JOB} --out m --resume");
    interrupt_at(&desk, &job, "pretraining");
    desk.refuses(&job.replace("digits", "digits:test"), 1, &["other data"]);
    desk.refuses(&job.replace("60,30", "60,31"), 1, &["[60, 30, 2]", "[60, 31, 2]"]);
    desk.refuses(&format!("{job} --seed 4"), 1, &["seed is 0, not 4"]);
}

#[test]
fn a_run_that_reaches_nan_keeps_its_last_good_checkpoint() {
    let desk = Desk::new();
    let job = format!("{JOB} --learning-rate 1e38 --out m --resume");
    interrupt_at(&desk, &job, "pretraining");
    assert!(desk.run(&job, 1).1.contains("fine-tuning reached NaN"));
    assert!(desk.json("eval m.partial digits:test")["squared_error"].as_f64().unwrap() < 64.0);
}

#[test]
fn a_second_run_cannot_write_the_model_of_one_under_way() {
    let desk = Desk::new();
    let mut first = start_until(&desk, &format!("{JOB} --epochs 100000 --out m"), "pretraining");
    signal(&first, "STOP");
    for flag in ["", "--force", "--resume"] {
        desk.refuses(&format!("{JOB} --out ./m {flag}"), 1, &["another run"]);
    }
    first.kill().unwrap();
    first.wait().unwrap();
    desk.ok(&format!("{JOB} --epochs 1 --out m --force"));
    assert_eq!(Vec::from_iter(desk.files().into_keys()), ["log", "m"]);
}

#[test]
fn noise_widths_and_dropout_resume_exactly() {
    for (job, logged) in [
        ("dbn --hidden 5,4 --pretrain-epochs 30 --steps 2", r#""training","epoch":2"#),
        ("dbm --hidden 5,4 --pretrain-epochs 30 --steps 2", r#""training","epoch":2"#),
        ("rbm --steps 2 --hidden-units relu", r#""epoch":2"#),
        ("rbm --steps 2", r#""epoch":2"#),
        ("nade", r#""epoch":2"#),
        ("regressor --pretrain-epochs 2 --hidden 300,300", r#""finetuning","epoch":2"#),
        ("classifier --pretrain-epochs 2 --hidden 300,300", r#""finetuning","epoch":2"#),
    ] {
        let desk = Desk::new();
        desk.csv(
            "data.csv",
            &rows(300, |row, noise| vec![noise[0], noise[0] + noise[1], (row % 2) as f32]),
        );
        let job = format!("train {job} data.csv --labels 3 --epochs 60");
        desk.ok(&format!("{job} --out alone"));
        interrupt_at(&desk, &format!("{job} --out m"), logged);
        desk.ok(&format!("{job} --out m --resume"));
        assert!(desk.tensors("m") == desk.tensors("alone"), "{job}");
    }
}

#[test]
fn sigterm_saves_a_run_and_one_under_nohup_outlives_a_hangup() {
    let desk = Desk::new();
    let job = format!("{JOB} --epochs 100 --out m --resume");
    let mut child = start_until(&desk, &job, r#""pretraining":0"#);
    signal(&child, "TERM");
    assert!(child.wait().unwrap().code() == Some(1) && desk.path("m.partial").exists());

    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_spinglass")).args(job.split(' ')).args(["--log", "later"]);
    nohup.current_dir(desk.path("")).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = nohup.env("RAYON_NUM_THREADS", "1").spawn().unwrap();
    while !std::fs::read_to_string(desk.path("later")).is_ok_and(|log| log.contains("epoch")) {
        assert!(child.try_wait().unwrap().is_none(), "the run ended before it logged anything");
        std::thread::sleep(Duration::from_millis(1));
    }
    signal(&child, "HUP");
    assert!(child.wait().unwrap().success() && desk.path("m").exists());
}
