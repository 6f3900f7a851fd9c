//! The command line, with a module for each subcommand or group of them.

mod apply;
mod bench;
mod check;
mod data;
mod eval;
mod export;
mod import;
mod info;
mod io;
mod report;
mod sample;
mod sequences;
mod train;
mod values;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::num::NonZeroU16;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use spinglass_runner::device::{self, DeviceChoice};
use spinglass_runner::wording::respell;
use spinglass_runner::{Fitted, Job, Usage};

use crate::terminal::{Terminal, flag};
use values::{Choices, described, one_of};

const DEVICES: Choices = &[
    ("auto", "A GPU if this build can use one and the job is not small, and otherwise the CPU"),
    ("cpu", "The CPU, even if there is a GPU"),
    ("cuda", "An NVIDIA GPU, or an error"),
];

/// Boltzmann machines, belief nets and deep autoencoders
#[derive(Parser)]
#[command(
    name = "spinglass",
    version,
    after_help = "Example:\n  spinglass train autoencoder digits"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Where to compute
    #[arg(long, global = true, value_parser = one_of::<DeviceChoice>(described(DEVICES)), default_value = "auto", help_heading = "Hardware")]
    device: DeviceChoice,
    /// CPU threads, which never change a result [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "Hardware")]
    threads: Option<NonZeroU16>,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model. `spinglass train KIND --help` shows the flags of one kind
    #[command(
        after_help = "Example:\n  spinglass train autoencoder digits --hidden 200,100,50,2 --out digits.safetensors"
    )]
    Train(Box<train::Flags>),
    /// Evaluate a model: its error or log-likelihood on some rows
    #[command(after_help = "Example:\n  spinglass eval digits.safetensors digits:test --json")]
    Eval(eval::Flags),
    /// Compress each row to its code (its embedding)
    #[command(
        after_help = "Example:\n  spinglass encode digits.safetensors digits:test --out codes.csv"
    )]
    Encode(apply::Flags),
    /// Turn codes back into rows
    #[command(
        after_help = "Example:\n  spinglass decode digits.safetensors codes.csv --out rows.npy"
    )]
    Decode(apply::Flags),
    /// Encode each row and decode it again
    #[command(
        after_help = "Example:\n  spinglass reconstruct digits.safetensors digits:test --out rows.npy"
    )]
    Reconstruct(apply::RowFlags),
    /// Give each row an anomaly score, which is larger for more unusual rows
    #[command(after_help = "Example:\n  spinglass score digits.safetensors digits:test")]
    Score(apply::ScoreFlags),
    /// Draw synthetic rows from a probability model
    #[command(after_help = "Example:\n  spinglass sample shifter.safetensors --count 10")]
    Sample(sample::Flags),
    /// Impute missing values
    #[command(
        after_help = "Example:\n  spinglass fill family.safetensors partial.fasta --out whole.fasta"
    )]
    Fill(apply::RowFlags),
    /// Predict each row's label with a classifier or a regressor
    #[command(after_help = "Example:\n  spinglass predict classifier.safetensors digits:test")]
    Predict(apply::PredictFlags),
    /// Find each row's nearest neighbours, by the cosine similarity of their codes
    #[command(
        after_help = "Example:\n  spinglass neighbours digits.safetensors digits:test --count 3"
    )]
    Neighbours(apply::NeighboursFlags),
    /// List the pairs of a protein's or an RNA's residues that are likeliest to touch
    #[command(
        after_help = "Example:\n  spinglass contacts family.safetensors --focus family.fasta"
    )]
    Contacts(sequences::ContactsFlags),
    /// Give the energy change of each mutant of a sequence
    #[command(after_help = "Example:\n  spinglass mutants family.safetensors --focus family.fasta")]
    Mutants(sequences::MutantsFlags),
    /// Describe a model file
    #[command(after_help = "Example:\n  spinglass info digits.safetensors --json")]
    Info(info::Flags),
    /// Write an HTML page that shows what a model has learned
    #[command(
        after_help = "Example:\n  spinglass report digits.safetensors digits:test --out digits.html"
    )]
    Report(report::Flags),
    /// Export a model as safetensors or ONNX, or its couplings as CSV
    #[command(
        after_help = "Example:\n  spinglass export digits.safetensors --out weights.safetensors"
    )]
    Export(export::Flags),
    /// Make a model of bits or spins from a table of couplings
    #[command(after_help = "Example:\n  spinglass import couplings.csv --out ising.safetensors")]
    Import(import::Flags),
    /// Write a built-in data set as .npy files
    #[command(after_help = "Example:\n  spinglass data digits --out data")]
    Data(data::Flags),
    /// Time the training and sampling loops on this machine
    #[command(after_help = "Example:\n  spinglass bench --threads 2")]
    Bench(bench::Flags),
    /// Test every kernel, and a few steps of training, on this machine
    #[command(after_help = "Example:\n  spinglass check --device cuda")]
    Check,
    /// Print a script that completes this command in a shell
    #[command(after_help = "Example:\n  source <(spinglass completions bash)")]
    Completions { shell: Shell },
}

/// Runs a command line, whose first word is the program, and gives its exit code. The command owns
/// the process: it sets up signals and threads, and may exit.
pub fn run(words: Vec<OsString>) -> u8 {
    let Err(error) = dispatch(parse(words)).map_err(device::explain) else { return 0 };
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        // Whoever was reading, such as `head`, has all that it wanted.
        return 0;
    }
    // Under RUST_BACKTRACE, candle puts a backtrace below its message.
    note!("error: {}", respell(&format!("{error:#}"), flag).lines().next().unwrap_or_default());
    if error.is::<Usage>() { 2 } else { 1 }
}

/// The variable, and its value, that the caller of [`run`] should put in the environment first. candle has
/// a second pool of threads, whose size nothing else sets. Like `run`, this exits on `--help` or wrong usage.
pub fn environment(words: &[OsString]) -> Option<(&'static str, String)> {
    parse(words.to_vec()).threads.map(|count| ("CANDLE_NUM_THREADS", count.to_string()))
}

fn parse(words: Vec<OsString>) -> Cli {
    let mut command = Cli::command();
    if let Some(family) = train::family_in(words.iter().cloned()) {
        command = command.mut_subcommand("train", |train| train::help_for(family, train));
    }
    Cli::from_arg_matches(&command.get_matches_from(words)).unwrap_or_else(|error| error.exit())
}

fn start_threads(count: Option<NonZeroU16>) -> Result<()> {
    let count = count.map_or(0, |count| count.get().into());
    Ok(rayon::ThreadPoolBuilder::new().num_threads(count).use_current_thread().build_global()?)
}

fn dispatch(Cli { command, device, threads }: Cli) -> Result<()> {
    // A write past a limit on file sizes then fails like any other, and does not kill us.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default())?;
    start_threads(threads)?;
    let open = || device.open(&Terminal::default());
    match command {
        Command::Train(flags) => train::run(&flags, device),
        Command::Eval(flags) => eval::run(&flags, device),
        Command::Encode(flags) => apply::run(&flags, device, Job::Encode, Fitted::encode),
        Command::Decode(flags) => apply::run(&flags, device, Job::Decode, Fitted::decode),
        Command::Reconstruct(flags) => apply::reconstruct(&flags, device),
        Command::Score(flags) => apply::score(&flags, device),
        Command::Sample(flags) => sample::run(&flags, device),
        Command::Fill(flags) => apply::fill(&flags, device),
        Command::Predict(flags) => apply::predict(&flags, device),
        Command::Neighbours(flags) => apply::neighbours(&flags, device),
        Command::Contacts(flags) => sequences::contacts(&flags, device),
        Command::Mutants(flags) => sequences::mutants(&flags, device),
        Command::Import(flags) => import::run(&flags),
        Command::Data(flags) => data::run(&flags),
        Command::Info(flags) => info::run(&flags),
        Command::Report(flags) => report::run(&flags, device),
        Command::Export(flags) => export::run(&flags),
        Command::Bench(flags) => bench::run(&flags, &open()?),
        Command::Check => check::run(&open()?),
        Command::Completions { shell } => {
            // Written straight to a closed pipe, it would panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spinglass", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}
