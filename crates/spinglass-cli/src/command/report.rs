//! `spinglass report`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use candle_core::Device;

use super::apply::{input_files, open_model, read_rows};
use crate::Destination;
use crate::dataset::ReadOptions;
use crate::report::{Subject, page};
use crate::terminal::Usage;

#[derive(clap::Args)]
pub struct Flags {
    /// A file from `spinglass train`
    model: PathBuf,
    /// Rows to try the model on. Without them, the page shows only what the model file holds
    data: Vec<String>,
    #[command(flatten)]
    columns: ReadOptions,
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Flags { model, data, columns, out, force }: &Flags, device: &Device) -> Result<()> {
    let extension = out.extension().unwrap_or_default().to_ascii_lowercase();
    ensure!(extension == "html" || extension == "htm", Usage("end --out in .html".into()));
    let inputs = input_files(data, columns);
    let inputs: Vec<&Path> = inputs.iter().chain([model]).map(PathBuf::as_path).collect();
    let destination = Destination::new(out, *force, &inputs)?;
    let checkpoint = open_model(model, device)?;
    let rows = (!data.is_empty()).then(|| read_rows(data, columns, &checkpoint)).transpose()?;
    let title = model.file_name().unwrap_or_default().to_string_lossy();
    let html = page(&title, &Subject::new(&checkpoint, rows)?)?;
    destination.write(|file| Ok(file.write_all(html.as_bytes())?))?;
    note!("Wrote {}", out.display());
    Ok(())
}
