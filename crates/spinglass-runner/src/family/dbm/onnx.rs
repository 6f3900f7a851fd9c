//! A deep Boltzmann machine's mean field, unrolled into ONNX.

use anyhow::{Result, bail};
use spinglass::model::{DeepBoltzmann, Machine};

use crate::family::CodePass;
use crate::onnx_graph::Graph;

impl CodePass for DeepBoltzmann {
    fn add_to(&self, graph: &mut Graph, rows: &str) -> Result<String> {
        let (Machine::Restricted(rbm), [_, _, ..]) = (&self.joint().machine, self.sizes()) else {
            bail!("this dbm stopped before it had all its layers; finish it with ‹resume›")
        };
        let observed = self.visible().columns();
        let latent = rbm.visible.columns() - observed;
        let [lower, upper, hidden_bias, latent_bias, start] = [
            rbm.weight.narrow(1, 0, observed)?,
            rbm.weight.narrow(1, observed, latent)?,
            rbm.hidden_bias.clone(),
            rbm.visible_bias.narrow(0, observed, latent)?,
            self.joint().means().narrow(0, observed, latent)?.unsqueeze(0)?,
        ]
        .map(|tensor| graph.tensor(&tensor));
        let (upper, latent_bias) = (&upper?, &latent_bias?);
        let from_below = graph.op_with("Gemm", &[rows, &lower?, &hidden_bias?], &[("transB", 1)]);
        let (mut even, mut odd) = (start?, String::new());
        for _ in 0..Self::MEAN_FIELD_ROUNDS {
            let from_above = graph.op_with("Gemm", &[&even, upper], &[("transB", 1)]);
            let inputs = graph.op("Add", &[&from_below, &from_above]);
            odd = graph.op("Sigmoid", &[&inputs]);
            let inputs = graph.op("Gemm", &[&odd, upper, latent_bias]);
            even = graph.op("Sigmoid", &[&inputs]);
        }
        let top = self.place_of(self.sizes().len());
        Ok(match self.sizes().len() % 2 {
            0 => graph.columns(&even, top.start - observed, top.len()),
            _ => graph.columns(&odd, top.start, top.len()),
        })
    }
}
