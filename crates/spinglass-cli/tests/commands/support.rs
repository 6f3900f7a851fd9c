use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output};

use candle_core::{Device, Tensor};
use serde_json::Value;
use spinglass::Key;
use tempfile::TempDir;

pub type Grid = Vec<Vec<f32>>;

/// A temporary folder to run commands in. A command is one string, split at its spaces.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn csv(&self, name: &str, rows: &Grid) {
        let line =
            |row: &Vec<f32>| row.iter().map(f32::to_string).collect::<Vec<_>>().join(",") + "\n";
        self.write(name, rows.iter().map(line).collect::<String>());
    }

    pub fn npy(&self, name: &str, rows: &Grid) {
        Tensor::new(rows.clone(), &Device::Cpu).unwrap().write_npy(self.path(name)).unwrap();
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spinglass"));
        // Tests run side by side, so each takes one thread unless it asks for more.
        command.args(words.split_whitespace()).current_dir(&self.0).env("RAYON_NUM_THREADS", "1");
        command
    }

    /// Standard output and standard error of a command that must exit with `code`.
    #[track_caller]
    pub fn run(&self, words: &str, code: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(status.code(), Some(code), "{words}\n{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        self.run(words, 0).0
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{words} --json"))).unwrap()
    }

    /// The numbers of the CSV that a command prints.
    #[track_caller]
    pub fn grid(&self, words: &str) -> Grid {
        self.ok(words).lines().skip(1).map(cells).collect()
    }

    /// The same, where there is no header.
    #[track_caller]
    pub fn bare_grid(&self, words: &str) -> Grid {
        self.ok(words).lines().map(cells).collect()
    }

    /// The command must fail with `code`, end on one line with these phrases, and change no file.
    #[track_caller]
    pub fn refuses(&self, words: &str, code: i32, phrases: &[&str]) {
        let before = self.files();
        let (_, stderr) = self.run(words, code);
        let error = stderr.lines().find(|line| line.starts_with("error: ")).unwrap();
        assert!(code == 2 || stderr.trim_end().ends_with(error), "more than a line: {stderr}");
        assert!(phrases.iter().all(|phrase| error.contains(phrase)), "{phrases:?} not in: {error}");
        assert!(self.files() == before, "{words} changed the folder");
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let files = std::fs::read_dir(&self.0)
            .unwrap()
            .map(Result::unwrap)
            .filter(|it| it.path().is_file());
        let names = files.map(|file| file.file_name().into_string().unwrap());
        names.map(|name| (name.clone(), self.read(&name))).collect()
    }

    pub fn tensors(&self, name: &str) -> BTreeMap<String, Vec<f32>> {
        let tensors = candle_core::safetensors::load(self.path(name), &Device::Cpu).unwrap();
        tensors
            .into_iter()
            .map(|(name, it)| (name, it.flatten_all().unwrap().to_vec1().unwrap()))
            .collect()
    }
}

fn cells(line: &str) -> Vec<f32> {
    line.split(',').map(|cell| cell.parse().unwrap_or(f32::NAN)).collect()
}

/// Rows that `make` builds from each one's number and six normal numbers.
pub fn rows(len: usize, make: impl Fn(usize, &[f32]) -> Vec<f32>) -> Grid {
    let noise = Key::new(0).normal((len, 6), &Device::Cpu).unwrap().to_vec2::<f32>().unwrap();
    noise.iter().enumerate().map(|(row, noise)| make(row, noise)).collect()
}

pub fn rms(values: impl Iterator<Item = f32>) -> f32 {
    let squares: Vec<f32> = values.map(|x| x * x).collect();
    (squares.iter().sum::<f32>() / squares.len() as f32).sqrt()
}

/// The cells of a CSV with no quotes, below its header.
pub fn fields(csv: &str) -> Vec<Vec<String>> {
    csv.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

pub fn share<T>(items: &[T], test: impl Fn(&T) -> bool) -> f32 {
    items.iter().filter(|item| test(item)).count() as f32 / items.len() as f32
}
