//! Boltzmann machines, belief nets and the deep autoencoders of Hinton and Salakhutdinov (2006), on candle.
//!
//! This crate has no files, terminal or clock; `spinglass-cli` has those. Everything runs on the
//! device that its tensors are on.
//!
//! ```
//! use candle_core::Device;
//! use spinglass::learn::{Finetuning, Pretraining, finetune, pretrain};
//! use spinglass::measure::squared_error;
//! use spinglass::rows::{Rows, TensorRows};
//! use spinglass::units::{Kind, Units};
//! use spinglass::Key;
//!
//! // Rows of twelve numbers that lie in a plane.
//! let key = Key::new(1);
//! let plane = key.fold(2).normal((2, 12), &Device::Cpu)?;
//! let values = key.fold(3).normal((200, 2), &Device::Cpu)?.matmul(&plane)?;
//! let rows = TensorRows::new(values, Units::new(Kind::Gaussian, 12))?;
//!
//! let pretraining = Pretraining::suited_to(rows.len(), rows.units());
//! let finetuning = Finetuning::suited_to(rows.len(), rows.units());
//! let stack = pretrain(&rows, &[32, 2], &pretraining, key.fold(0), &mut ())?;
//! let net = finetune(&stack.unroll()?, &rows, &finetuning, key.fold(1), &mut ())?;
//! assert!(squared_error(&rows, |batch| net.reconstruct(batch))? < 0.1);
//! # Ok::<(), spinglass::Error>(())
//! ```
#![warn(missing_docs)]

// Each module uses only those above it.
mod error;

mod random;

pub mod units;

pub mod graph;

mod kernel;

pub mod model;

pub mod rows;

pub mod sample;

mod optim;

pub mod learn;

pub mod measure;

pub use error::{Error, Result, Stop};
pub use kernel::Precision;
pub use kernel::check::{Finding, check_kernels};
pub use kernel::cuda::{GpuInfo, gpu_info, open_gpu};
pub use learn::check::check_training;
pub use random::Key;
