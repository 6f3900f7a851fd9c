//! Boltzmann machines, belief nets and the deep autoencoders of Hinton and Salakhutdinov (2006), on candle.
//!
//! This crate is the mathematics: it has no files, terminal or clock. `spinglass-runner` reads tables
//! and chooses defaults for them. Everything runs on the device that its tensors are on.
//!
//! Every model takes the same four steps:
//!
//! 1. [`rows`] holds the data, and [`units`] gives each column's distribution: Bernoulli, spin,
//!    Gaussian, categorical or word counts.
//! 2. [`learn`] trains. Its settings have `suited_to` defaults, and its last argument is an
//!    [`Observer`](learn::Observer), called after each step, or `()` for none.
//! 3. [`model`] has the trained models, which are plain structs of tensors. [`sample`] draws
//!    synthetic rows from them, and imputes missing values.
//! 4. [`measure`] evaluates them: reconstruction error, log-likelihood, moments and couplings.
//!
//! Whatever is random takes a [`Key`], except a model's `new`, which draws as candle's layers do.
//! The same key gives the same result on any number of threads.
//! [`Key::fold`] derives independent keys, from an index or from a name declared with [`streams!`].
//! A NaN in a row is a missing value. [`progress`] reports on long sampling, and can cancel it.
//!
//! # An autoencoder
//!
//! ```
//! use candle_core::Device;
//! use spinglass::learn::{Finetuning, Pretraining, finetune, pretrain};
//! use spinglass::measure::squared_error;
//! use spinglass::rows::{Rows, TensorRows};
//! use spinglass::units::{Kind, Units};
//! use spinglass::Key;
//!
//! // Rows of twelve real numbers that lie in a plane.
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
//!
//! # An RBM, trained by maximum likelihood
//!
//! ```
//! use candle_core::{Device, Tensor};
//! use spinglass::learn::{Likelihood, maximise_likelihood};
//! use spinglass::measure::{Annealing, log_likelihood};
//! use spinglass::model::{Machine, Rbm};
//! use spinglass::rows::{Rows, TensorRows};
//! use spinglass::sample::Gibbs;
//! use spinglass::units::{Kind, Units};
//! use spinglass::Key;
//!
//! // Four bits that always agree, so the best log-likelihood is that of one coin, −0.69.
//! let (key, bits) = (Key::new(1), |count| Units::new(Kind::Bernoulli, count));
//! let values = Tensor::new(&[[0f32; 4], [1f32; 4]], &Device::Cpu)?.repeat((200, 1))?;
//! let rows = TensorRows::new(values, bits(4))?;
//!
//! let rbm = Machine::Restricted(Rbm::random(bits(4), bits(4), 0.1, key.fold(0), &Device::Cpu)?);
//! let settings = Likelihood { epochs: 60, ..Likelihood::suited_to(rows.len(), &rbm) };
//! let model = maximise_likelihood(&Gibbs::uniform(rbm)?, &rows, &settings, key.fold(1), &mut ())?;
//! assert!(log_likelihood(&model, &rows, None, Annealing::default(), key.fold(2))?.value > -1.0);
//!
//! let drawn = model.sample(1000, key.fold(3))?.rows;
//! assert!((drawn.mean_all()?.to_scalar::<f32>()? - 0.5).abs() < 0.1);
//! # Ok::<(), spinglass::Error>(())
//! ```
//!
//! # An RBM in a model and a loop of your own
//!
//! Layers, RBMs, stacks and autoencoders are candle `Module`s, and their `new` works as
//! `candle_nn::linear` does.
//!
//! ```
//! use candle_core::{DType, Device, Module, Tensor};
//! use candle_nn::{AdamW, Optimizer, VarBuilder, VarMap};
//! use spinglass::Key;
//! use spinglass::model::Rbm;
//! use spinglass::units::{Kind, Units};
//!
//! let (variables, bits) = (VarMap::new(), |count| Units::new(Kind::Bernoulli, count));
//! let builder = VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu);
//! let rbm = Rbm::new(bits(4), bits(3), builder.pp("rbm"))?;
//!
//! let rows = Tensor::new(&[[0f32; 4], [1f32; 4]], &Device::Cpu)?.repeat((50, 1))?;
//! let mut adamw = AdamW::new_lr(variables.all_vars(), 0.05)?;
//! for step in 0..300 {
//!     adamw.backward_step(&rbm.cd_loss(&rows, 1, Key::new(step))?)?;
//! }
//! assert!((rbm.reconstruct(&rows)? - &rows)?.abs()?.mean_all()?.to_scalar::<f32>()? < 0.1);
//! assert_eq!(rbm.forward(&rows.reshape((10, 10, 4))?)?.dims(), [10, 10, 3]);
//! # Ok::<(), spinglass::Error>(())
//! ```
//!
//! # A belief net over named units
//!
//! ```
//! use spinglass::Key;
//! use spinglass::graph::BeliefNet;
//!
//! let net = BeliefNet::new(
//!     &[("truck", -10.0), ("earthquake", -10.0), ("house jumps", -20.0)],
//!     &[("truck", "house jumps", 20.0), ("earthquake", "house jumps", 20.0)],
//! )?;
//! let truck_given = |seen: &[(&str, bool)]| -> spinglass::Result<f64> {
//!     Ok(net.posterior(&net.evidence(seen)?, Key::new(0)).chance(net.unit("truck")?))
//! };
//! assert!((truck_given(&[("house jumps", true)])? - 0.5).abs() < 0.01);
//! // One cause explains the other away.
//! assert!(truck_given(&[("house jumps", true), ("earthquake", true)])? < 0.001);
//! # Ok::<(), spinglass::Error>(())
//! ```
#![warn(missing_docs)]

// Each module uses only those above it.
mod error;

pub mod progress;

mod random;

pub mod units;

pub mod graph;

mod kernel;

pub mod model;

pub mod rows;

pub mod sample;

mod optim;

pub mod modes;

pub mod measure;

pub mod learn;

pub use error::{Error, Result, Stop};
pub use kernel::check::{Finding, check_kernels};
pub use kernel::cuda::{GpuInfo, gpu_info, open_gpu};
pub use kernel::{Precision, peak_work};
pub use learn::check::check_training;
pub use random::{Key, Label};
