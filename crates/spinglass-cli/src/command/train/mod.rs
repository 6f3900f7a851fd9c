//! `spinglass train`.

mod files;
mod flags;
mod help;
mod lock;
mod log;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};
use candle_core::Device;
use spinglass_runner::device::DeviceChoice;
use spinglass_runner::{Cancelled, Checkpoints, Event, Monitor, Plan};

use super::io::open_model;
use crate::interrupt;
use crate::terminal::Terminal;
use files::{RunFiles, Start};
pub use flags::Flags;
pub use help::{family_in, help_for};
use log::Log;

pub fn run(flags: &Flags, device: DeviceChoice) -> Result<()> {
    let options = flags.options(device);
    options.check()?;
    let table = flags.columns.grouped_table(&flags.data, flags.group.clone())?;
    let inputs = Vec::from_iter(table.files().into_iter().chain(flags.graph()));
    let inputs: Vec<&Path> = inputs.iter().chain(&flags.from).map(PathBuf::as_path).collect();
    let files = RunFiles::new(
        flags.out.clone(),
        &flags.kind.to_string(),
        flags.resume,
        flags.force,
        &inputs,
    )?;
    let log = flags.log.as_ref().map(|path| files.log(path, &inputs)).transpose()?;
    let monitor = RunMonitor { terminal: Terminal::default(), log: Mutex::new(log) };

    let plan = match &flags.from {
        Some(path) => {
            Plan::from_model(&open_model(path, &Device::Cpu)?, &table, &options, &monitor)
        }
        None => Plan::new(&table, &options, &monitor),
    };
    let (plan, out) = (plan?, files.model_path.display());
    let resume = match files.start(&plan)? {
        Start::Afresh => None,
        Start::From(partial) => Some(*partial),
        Start::Finished => {
            note!("{out} is already finished.");
            return Ok(());
        }
    };
    // Until now there was nothing to save, so Ctrl-C simply ended the process.
    interrupt::listen()?;
    let model =
        plan.train_with(Checkpoints { resume, save: &|it| files.save_partial(it) }, &monitor);
    monitor.terminal.clear();
    let model = model.map_err(|error| match error.is::<Cancelled>() {
        true => anyhow!("{error}; to continue, repeat the command with --out {out} --resume"),
        false => error,
    })?;
    files.save_finished(model.checkpoint())?;
    note!("Saved {out}");
    Ok(model.outcome().map_or(Ok(()), |outcome| report!("{outcome}"))?)
}

/// The terminal, with the log and Ctrl-C.
struct RunMonitor {
    terminal: Terminal,
    log: Mutex<Option<Log>>,
}

impl Monitor for RunMonitor {
    fn event(&self, event: Event) {
        self.terminal.event(event);
        let Event::Epoch { point, .. } = event else { return };
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Err(cause)) = log.as_mut().map(|log| log.write(point)) {
            self.terminal
                .event(Event::Warning(&format!("{cause:#}; the run goes on without its log")));
            *log = None;
        }
    }

    fn is_cancelled(&self) -> bool {
        interrupt::requested()
    }

    fn spell(&self, option: &str, value: Option<&str>) -> String {
        self.terminal.spell(option, value)
    }
}
