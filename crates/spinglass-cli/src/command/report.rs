//! `spinglass report`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use spinglass_runner::Usage;
use spinglass_runner::device::DeviceChoice;

use super::io::{Columns, destination, open_for_use};

#[derive(clap::Args)]
pub struct Flags {
    /// A model file from `spinglass train`
    model: PathBuf,
    /// Rows to try the model on. Without them, the page shows only what the model file holds
    data: Vec<String>,
    #[command(flatten)]
    columns: Columns,
    /// The HTML page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Flags { model, data, columns, out, force }: &Flags, device: DeviceChoice) -> Result<()> {
    let extension = out.extension().unwrap_or_default().to_ascii_lowercase();
    ensure!(extension == "html" || extension == "htm", Usage("end --out in .html".into()));
    let table = (!data.is_empty()).then(|| columns.table(data)).transpose()?;
    let destination = destination(out, *force, model, &table)?;
    let title = model.file_name().unwrap_or_default().to_string_lossy();
    let html = open_for_use(model, device)?.report(&title, table.as_ref())?;
    destination.write(|file| Ok(file.write_all(html.as_bytes())?))?;
    note!("Wrote {}", out.display());
    Ok(())
}
