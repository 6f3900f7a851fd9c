//! Where the work is done, and whether it fits there.

use std::path::Path;

use anyhow::{Error, Result, anyhow, bail, ensure};
use candle_core::Device;
use candle_core::utils::cuda_is_available as built_with_cuda;
use serde::{Deserialize, Serialize};
use spinglass::learn::Pretraining;
use spinglass::{gpu_info, open_gpu};

use crate::Monitor;

/// Kept free of rows, for a layer's cached means, cuBLAS's workspace and the loaded kernels.
const HEADROOM: f64 = Pretraining::CACHE_BYTES as f64 + 700e6;
/// Starting a GPU takes about half a second. Training on fewer cells, with a cell for each category,
/// would not win that back unless a layer is this wide, and nor would the use of a smaller model file.
const FEWEST_CELLS: usize = 50_000;
const NARROWEST_LAYER: usize = 256;
const FEWEST_MODEL_BYTES: u64 = 1_000_000;
const MEMORY_CURE: &str = "choose smaller layers or batches, end other programs that use the GPU, \
                           or pass ‹device cpu›";

/// Where the user asks for the work to be done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceChoice {
    /// A GPU if this build can use one and the job is not small, and otherwise the CPU.
    #[default]
    Auto,
    /// The processor.
    Cpu,
    /// An NVIDIA GPU, or an error.
    Cuda,
}

impl DeviceChoice {
    /// The device on which to train on so many cells, with any hidden layers that the user has sized.
    pub(crate) fn open_for_training(
        self,
        cells: usize,
        hidden: &[usize],
        monitor: &dyn Monitor,
    ) -> Result<Device> {
        self.open_unless_small(is_small_training(cells, hidden), monitor)
    }

    /// The device on which to use the model in this file.
    pub fn open_for_model(self, path: &Path, monitor: &dyn Monitor) -> Result<Device> {
        let is_small = path.metadata().is_ok_and(|file| file.len() < FEWEST_MODEL_BYTES);
        self.open_unless_small(is_small, monitor)
    }

    fn open_unless_small(self, is_small: bool, monitor: &dyn Monitor) -> Result<Device> {
        if self == Self::Auto && is_small && built_with_cuda() {
            monitor
                .note("Using the CPU, since the job looks small; ‹device cuda› would use a GPU.");
            return Ok(Device::Cpu);
        }
        self.open(monitor)
    }

    /// The device for a job of any size.
    pub fn open(self, monitor: &dyn Monitor) -> Result<Device> {
        match self {
            Self::Auto => best_available(monitor),
            Self::Cpu => Ok(Device::Cpu),
            Self::Cuda if built_with_cuda() => open_gpu().map_err(|cause| {
                anyhow!("{cause}; see that nvidia-smi lists one and shows a CUDA version no older than this build's, or pass ‹device cpu›")
            }),
            Self::Cuda => bail!(
                "this build has no CUDA support; scripts/build-cuda makes a command that has, or a Python wheel that has with its extra [cuda] and an NVIDIA driver; or else pass ‹device cpu›"
            ),
        }
    }
}

fn is_small_training(cells: usize, hidden: &[usize]) -> bool {
    cells < FEWEST_CELLS && hidden.iter().all(|&units| units < NARROWEST_LAYER)
}

fn best_available(monitor: &dyn Monitor) -> Result<Device> {
    let (device, reason) = match open_gpu() {
        Ok(gpu) => (gpu, String::new()),
        Err(cause) if built_with_cuda() => (Device::Cpu, format!(", since {cause}")),
        Err(_) => (Device::Cpu, String::new()),
    };
    monitor.note(format!("Using {}{reason}.", name(&device)?));
    Ok(device)
}

/// What to call a device in a sentence.
pub fn name(device: &Device) -> Result<String> {
    Ok(gpu_info(device)?.map_or("the CPU".into(), |gpu| format!("the GPU ({})", gpu.name)))
}

/// The bytes left for rows beside a job that takes `needed`, which is refused if it cannot fit.
pub(crate) fn room_for_rows(device: &Device, job: &str, needed: f64) -> Result<f64> {
    gpu_info(device)?.map_or(Ok(f64::INFINITY), |gpu| room_left(gpu.free_bytes as f64, job, needed))
}

fn room_left(free: f64, job: &str, needed: f64) -> Result<f64> {
    ensure!(
        needed <= free,
        "{job} needs about {:.1} GB of GPU memory, and {:.1} GB is free; {MEMORY_CURE}",
        needed / 1e9,
        free / 1e9
    );
    Ok((free - needed - HEADROOM).max(0.0))
}

/// Says what to do about a GPU that has run out of memory. Any other error is left as it is.
pub fn explain(error: Error) -> Error {
    // These have a type only in a CUDA build.
    let text = format!("{error:#}");
    if ["CUDA_ERROR_OUT_OF_MEMORY", "_STATUS_ALLOC"].iter().any(|code| text.contains(code)) {
        return anyhow!("the GPU has run out of memory; {MEMORY_CURE}");
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_get_what_the_job_leaves_and_a_job_too_large_is_refused() -> Result<()> {
        assert_eq!(room_left(8e9, "training", 1e9)?, 7e9 - HEADROOM);
        assert_eq!(room_left(8e9, "training", 7.9e9)?, 0.0);
        let refusal = room_left(8e9, "training", 9e9).unwrap_err().to_string();
        assert!(refusal.contains("9.0 GB of GPU memory, and 8.0 GB is free; choose"), "{refusal}");
        Ok(())
    }

    #[test]
    fn training_is_small_only_if_both_the_rows_and_the_layers_are() {
        let (penguins, digits) = (344 * 12, 1498 * 64);
        assert!(is_small_training(penguins, &[]) && is_small_training(penguins, &[64, 2]));
        assert!(!is_small_training(digits, &[]) && !is_small_training(penguins, &[4000, 2]));
    }

    #[test]
    fn running_out_of_gpu_memory_is_not_blamed_on_the_file_being_read() {
        let cause = anyhow!("DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\")");
        let explained = format!("{:#}", explain(cause.context("the model is damaged")));
        assert!(explained.contains("‹device cpu›") && !explained.contains("damaged"));
        assert_eq!(explain(anyhow!("no such file")).to_string(), "no such file");
    }
}
