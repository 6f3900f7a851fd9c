//! A fitted model.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use numpy::PyArrayDyn;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::Value;
use spinglass_runner::device::DeviceChoice;
use spinglass_runner::{Destination, Fitted, Focus, Options, Plan, Results, Sampling};

use crate::errors::raised;
use crate::job::{self, Watcher};
use crate::options::by_name;
use crate::results::{Taken, array};
use crate::table::Table;

const FORK_CURE: &str = "pass the model to the worker as an argument, or fit it with ‹device cpu›";

type Array<'py> = Bound<'py, PyArrayDyn<f32>>;

#[pyclass(frozen, module = "spinglass._native")]
pub struct Model(Fitted);

impl Model {
    /// Does some work with the model, whose notes and progress go to the watcher.
    fn run<T: Send + 'static>(
        &self,
        watcher: &Watcher,
        work: impl FnOnce(Fitted) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let fitted = self.0.clone();
        job::run(watcher, move |monitor| {
            enter_device_of(&fitted)?;
            work(fitted.with_monitor(monitor))
        })
    }
}

fn is_on_gpu(fitted: &Fitted) -> bool {
    !fitted.checkpoint().scaling.scale.device().is_cpu()
}

/// This thread may be new to the GPU, and this process may have inherited the model from another.
fn enter_device_of(fitted: &Fitted) -> Result<()> {
    if is_on_gpu(fitted) {
        spinglass::open_gpu().map_err(|cause| anyhow!("{cause}; {FORK_CURE}"))?;
    }
    Ok(())
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn train(
        table: &Table,
        options: &str,
        start: Option<&Self>,
        watcher: &Watcher,
    ) -> PyResult<Self> {
        let (table, options): (_, Options) = (table.0.clone(), by_name(options)?);
        let start = start.map(|model| model.0.clone());
        let fitted = job::run(watcher, move |monitor| {
            start.iter().try_for_each(enter_device_of)?;
            let plan = match start {
                Some(start) => Plan::from_model(&start, &table, &options, &*monitor),
                None => Plan::new(&table, &options, &*monitor),
            };
            plan?.train(&*monitor)
        });
        fitted.map(Self)
    }

    /// Of the options, only the device counts.
    #[staticmethod]
    fn open(path: PathBuf, options: &str, watcher: &Watcher) -> PyResult<Self> {
        let Options { device, .. } = by_name(options)?;
        let fitted = job::run(watcher, move |monitor| {
            let fitted = Fitted::open(&path, &device.open_for_model(&path, &*monitor)?, monitor)?;
            Ok(fitted.with_monitor(Arc::new(())))
        });
        fitted.map(Self)
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], prefers_gpu: bool, watcher: &Watcher) -> PyResult<Self> {
        let device = if prefers_gpu { DeviceChoice::Auto } else { DeviceChoice::Cpu };
        let bytes = bytes.to_vec();
        job::run(watcher, move |monitor| Fitted::from_bytes(&bytes, &device.open(&*monitor)?))
            .map(Self)
    }

    fn to_bytes<'py>(&self, watcher: &Watcher<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(watcher.py(), &self.run(watcher, |fitted| fitted.to_bytes())?))
    }

    fn save(&self, path: PathBuf, watcher: &Watcher) -> PyResult<()> {
        self.run(watcher, |fitted| fitted.save(path))
    }

    fn export(&self, path: PathBuf, watcher: &Watcher) -> PyResult<()> {
        self.run(watcher, move |fitted| fitted.export(&Destination::new(&path, true, &[])?))
    }

    #[getter]
    fn is_on_gpu(&self) -> bool {
        is_on_gpu(&self.0)
    }

    #[getter]
    fn code_width(&self) -> usize {
        self.0.checkpoint().model.code_width()
    }

    /// The name of each column that the tensors have.
    fn unit_names(&self) -> Vec<String> {
        self.0.schema().column_names()
    }

    /// A general machine's weights and biases as the couplings file has them, and its visible columns' names.
    fn signed_machine<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Array<'py>, Array<'py>, Vec<String>)> {
        enter_device_of(&self.0).map_err(raised)?;
        let (net, names) = self.0.checkpoint().signed_machine().map_err(raised)?;
        Ok((array(py, &net.weight)?, array(py, &net.bias)?, names))
    }

    /// The JSON of `spinglass info`.
    fn info(&self) -> PyResult<String> {
        Ok(Value::Object(self.0.checkpoint().to_json().map_err(raised)?).to_string())
    }

    fn tensors<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Array<'py>)>> {
        enter_device_of(&self.0).map_err(raised)?;
        let tensors = self.0.checkpoint().parameters().into_iter();
        tensors.map(|(name, tensor)| Ok((name, array(py, &tensor)?))).collect()
    }

    /// Calls the method of [`Fitted`] that has this name.
    fn apply(&self, job: &str, table: &Table, form: String, watcher: &Watcher) -> PyResult<Taken> {
        let (method, table) = (method(job).map_err(raised)?, table.0.clone());
        self.run(watcher, move |fitted| Taken::new(method(&fitted, &table)?, &form))
    }

    fn sample(
        &self,
        given: Option<&Table>,
        options: &str,
        complete: bool,
        seed: u64,
        form: String,
        watcher: &Watcher,
    ) -> PyResult<Taken> {
        let (given, sampling): (_, Sampling) = (given.map(|it| it.0.clone()), by_name(options)?);
        self.run(watcher, move |fitted| {
            let results = match given {
                Some(table) => fitted.with_seed(seed).sample_given(&table, sampling),
                None if complete => fitted.with_seed(seed).sample_complete(sampling),
                None => fitted.with_seed(seed).sample(sampling),
            };
            Taken::new(results?, &form)
        })
    }

    fn contacts(
        &self,
        focus: Option<String>,
        separation: Option<usize>,
        watcher: &Watcher,
    ) -> PyResult<Taken> {
        self.run(watcher, move |fitted| {
            let focus = focus.as_deref().map(Focus::read).transpose()?;
            let separation = separation.unwrap_or(Fitted::SEPARATION);
            Taken::new(fitted.contacts(focus.as_ref(), separation)?, "columns")
        })
    }

    fn contact_matrix(&self, focus: Option<String>, watcher: &Watcher) -> PyResult<Taken> {
        self.run(watcher, move |fitted| {
            let focus = focus.as_deref().map(Focus::read).transpose()?;
            Taken::new(fitted.contact_matrix(focus.as_ref())?, "columns")
        })
    }

    fn mutants(
        &self,
        focus: Option<String>,
        only: Option<Vec<String>>,
        watcher: &Watcher,
    ) -> PyResult<Taken> {
        self.run(watcher, move |fitted| {
            let focus = focus.as_deref().map(Focus::read).transpose()?;
            Taken::new(fitted.mutants(focus.as_ref(), only.as_deref())?, "columns")
        })
    }

    /// The JSON of `spinglass eval`.
    fn evaluate(
        &self,
        table: &Table,
        options: &str,
        seed: u64,
        watcher: &Watcher,
    ) -> PyResult<String> {
        let (table, options) = (table.0.clone(), by_name(options)?);
        self.run(watcher, move |fitted| {
            let evaluation = fitted.with_seed(seed).evaluate(&table, &options)?;
            Ok(Value::Object(evaluation.to_json()).to_string())
        })
    }

    fn report(&self, title: String, table: Option<&Table>, watcher: &Watcher) -> PyResult<String> {
        let table = table.map(|table| table.0.clone());
        self.run(watcher, move |fitted| fitted.report(&title, table.as_ref()))
    }
}

fn method(name: &str) -> Result<fn(&Fitted, &spinglass_runner::Table) -> Result<Results>> {
    Ok(match name {
        "encode" => Fitted::encode,
        "decode" => Fitted::decode,
        "reconstruct" => Fitted::reconstruct,
        "reconstruct_probabilities" => Fitted::reconstruct_probabilities,
        "score" => Fitted::score,
        "explain" => Fitted::explain,
        "fill" => Fitted::fill,
        "fill_probabilities" => Fitted::fill_probabilities,
        "predict" => Fitted::predict,
        "predict_probabilities" => Fitted::predict_probabilities,
        _ => bail!("a model has no method {name}"),
    })
}
