//! The `spinglass` command: flags, a progress bar, signals and a run's files, over `spinglass-runner`.

#[macro_use]
mod terminal;

mod command;
mod interrupt;

fn main() -> std::process::ExitCode {
    command::main()
}
