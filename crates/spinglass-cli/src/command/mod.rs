//! The command line, with a file for each subcommand.

mod apply;
mod bench;
mod check;
mod data;
mod decode;
mod encode;
mod eval;
mod export;
mod fill;
mod info;
mod neighbours;
mod predict;
mod reconstruct;
mod report;
mod sample;
mod score;
mod train;
mod values;

use std::io::{ErrorKind, Write};
use std::num::NonZeroU16;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::device::{self, DeviceChoice};
use crate::terminal::Usage;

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
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "Machine")]
    device: DeviceChoice,
    /// CPU threads, which never change a result [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "Machine")]
    threads: Option<NonZeroU16>,
}

#[derive(Subcommand)]
enum Command {
    /// Learn a model from rows of data
    #[command(
        after_help = "Example:\n  spinglass train autoencoder digits --hidden 200,100,50,2 --out digits.safetensors"
    )]
    Train(Box<train::Flags>),
    /// Measure a model on some rows
    #[command(after_help = "Example:\n  spinglass eval digits.safetensors digits:test --json")]
    Eval(eval::Flags),
    /// Write each row's code
    #[command(
        after_help = "Example:\n  spinglass encode digits.safetensors digits:test --out codes.csv"
    )]
    Encode(apply::Flags),
    /// Write the row that each code stands for
    #[command(
        after_help = "Example:\n  spinglass decode digits.safetensors codes.csv --out rows.npy"
    )]
    Decode(apply::Flags),
    /// Write each row as the model reconstructs it
    #[command(
        after_help = "Example:\n  spinglass reconstruct digits.safetensors digits:test --out rows.npy"
    )]
    Reconstruct(apply::Flags),
    /// Write a score for each row, which is larger for stranger rows
    #[command(after_help = "Example:\n  spinglass score digits.safetensors digits:test")]
    Score(apply::Flags),
    /// Draw new rows from a probability model
    #[command(after_help = "Example:\n  spinglass sample shifter.safetensors --count 10")]
    Sample(sample::Flags),
    /// Write the rows with their blanks filled in
    #[command(
        after_help = "Example:\n  spinglass fill family.safetensors partial.fasta --out whole.fasta"
    )]
    Fill(fill::Flags),
    /// Write the label that a classifier gives each row
    #[command(after_help = "Example:\n  spinglass predict classifier.safetensors digits:test")]
    Predict(predict::Flags),
    /// Write each row's nearest rows, by the cosine of their codes
    #[command(
        after_help = "Example:\n  spinglass neighbours digits.safetensors digits:test --count 3"
    )]
    Neighbours(neighbours::Flags),
    /// Describe a model file
    #[command(after_help = "Example:\n  spinglass info digits.safetensors --json")]
    Info(info::Flags),
    /// Write a page that shows what a model has learned
    #[command(
        after_help = "Example:\n  spinglass report digits.safetensors digits:test --out digits.html"
    )]
    Report(report::Flags),
    /// Write a model's parameters for other programs
    #[command(
        after_help = "Example:\n  spinglass export digits.safetensors --out weights.safetensors"
    )]
    Export(export::Flags),
    /// Write a built-in data set as .npy files
    #[command(after_help = "Example:\n  spinglass data digits --out data")]
    Data(data::Flags),
    /// Time the hot loops on this machine
    #[command(after_help = "Example:\n  spinglass bench --threads 2")]
    Bench(bench::Flags),
    /// Test every kernel, and a few steps of training, on this machine
    #[command(after_help = "Example:\n  spinglass check --device cuda")]
    Check,
    /// Print a script that completes this command in a shell
    #[command(after_help = "Example:\n  source <(spinglass completions bash)")]
    Completions { shell: Shell },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()).map_err(device::explain) else { return ExitCode::SUCCESS };
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        // Whoever was reading, such as `head`, has all that it wanted.
        return ExitCode::SUCCESS;
    }
    // Under RUST_BACKTRACE, candle puts a backtrace below its message.
    note!("error: {}", format!("{error:#}").lines().next().unwrap_or_default());
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

fn run(Cli { command, device, threads }: Cli) -> Result<()> {
    // A write past a limit on file sizes then fails like any other, and does not kill us.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default())?;
    let threads = threads.map_or(0, |threads| threads.get().into());
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    match command {
        Command::Train(flags) => train::run(&flags, &device.open()?),
        Command::Eval(flags) => eval::run(&flags, &device.open()?),
        Command::Encode(flags) => encode::run(&flags, &device.open()?),
        Command::Decode(flags) => decode::run(&flags, &device.open()?),
        Command::Reconstruct(flags) => reconstruct::run(&flags, &device.open()?),
        Command::Score(flags) => score::run(&flags, &device.open()?),
        Command::Sample(flags) => sample::run(&flags, &device.open()?),
        Command::Fill(flags) => fill::run(&flags, &device.open()?),
        Command::Predict(flags) => predict::run(&flags, &device.open()?),
        Command::Neighbours(flags) => neighbours::run(&flags, &device.open()?),
        Command::Data(flags) => data::run(&flags),
        Command::Info(flags) => info::run(&flags),
        Command::Report(flags) => report::run(&flags, &device.open()?),
        Command::Export(flags) => export::run(&flags),
        Command::Bench(flags) => bench::run(&flags, &device.open()?),
        Command::Check => check::run(&device.open()?),
        Command::Completions { shell } => {
            // Written straight to a closed pipe, it would panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spinglass", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}
