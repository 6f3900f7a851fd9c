//! The commands that give a row of results for each row of data.

use anyhow::{Result, ensure};
use spinglass_runner::device::DeviceChoice;
use spinglass_runner::{Fitted, Job, Neighbours, Results, Table, Usage};

use super::io::{Inputs, Output, Sink};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct RowFlags {
    #[command(flatten)]
    common: Flags,
    /// Write the probability of 1, of +1 or of each category, in place of the likeliest value
    #[arg(long)]
    probabilities: bool,
}

#[derive(clap::Args)]
pub struct ScoreFlags {
    #[command(flatten)]
    common: Flags,
    /// Add each row's percentile among the held-out rows, and its three least expected columns with the values expected
    #[arg(long)]
    explain: bool,
}

#[derive(clap::Args)]
pub struct PredictFlags {
    #[command(flatten)]
    common: Flags,
    /// Write the probability of each label, in place of the likeliest
    #[arg(long)]
    probabilities: bool,
}

#[derive(clap::Args)]
pub struct NeighboursFlags {
    #[command(flatten)]
    common: Flags,
    /// Neighbours for each row, or as many as there are
    #[arg(long, value_name = "N", default_value_t = 10)]
    count: usize,
    /// Rows to search among [default: the other rows of DATA]
    #[arg(long, value_name = "DATA")]
    among: Option<String>,
    /// Write each neighbour's cosine similarity too
    #[arg(long)]
    cosines: bool,
}

impl Flags {
    fn open(
        &self,
        device: DeviceChoice,
        job: Job,
        others: Option<&Table>,
    ) -> Result<(Fitted, Table, Sink)> {
        let model = self.inputs.model(device)?;
        model.ensure_can(job)?;
        let table = self.inputs.table()?;
        let sink =
            self.output.check(self.inputs.model_path(), others.into_iter().chain([&table]))?;
        Ok((model, table, sink))
    }
}

pub fn run(
    flags: &Flags,
    device: DeviceChoice,
    job: Job,
    answer: fn(&Fitted, &Table) -> Result<Results>,
) -> Result<()> {
    let (model, table, sink) = flags.open(device, job, None)?;
    sink.write(answer(&model, &table)?)
}

pub fn score(ScoreFlags { common, explain }: &ScoreFlags, device: DeviceChoice) -> Result<()> {
    let (model, table, sink) = common.open(device, Job::Score, None)?;
    sink.ensure_holds(None)?;
    ensure!(
        !(*explain && sink.is_array()),
        Usage("‹explain› writes names, which .npy cannot hold; end the file's name in .csv or .parquet".into())
    );
    sink.write(if *explain { model.explain(&table) } else { model.score(&table) }?)
}

pub fn reconstruct(
    RowFlags { common, probabilities }: &RowFlags,
    device: DeviceChoice,
) -> Result<()> {
    let answer =
        if *probabilities { Fitted::reconstruct_probabilities } else { Fitted::reconstruct };
    run(common, device, Job::Reconstruct, answer)
}

pub fn fill(RowFlags { common, probabilities }: &RowFlags, device: DeviceChoice) -> Result<()> {
    let answer = if *probabilities { Fitted::fill_probabilities } else { Fitted::fill };
    run(common, device, Job::Fill, answer)
}

pub fn predict(
    PredictFlags { common, probabilities }: &PredictFlags,
    device: DeviceChoice,
) -> Result<()> {
    run(
        common,
        device,
        Job::Predict,
        if *probabilities { Fitted::predict_probabilities } else { Fitted::predict },
    )
}

pub fn neighbours(flags: &NeighboursFlags, device: DeviceChoice) -> Result<()> {
    let among = flags.common.inputs.reading().table(flags.among.as_ref())?;
    let (model, table, sink) = flags.common.open(device, Job::Neighbours, among.as_ref())?;
    sink.ensure_holds(None)?;
    sink.write(
        model
            .neighbours(&table, Neighbours { count: flags.count, among, cosines: flags.cosines })?,
    )
}
