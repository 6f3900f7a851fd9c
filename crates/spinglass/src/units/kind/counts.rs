//! Word counts: a replicated softmax, which is one categorical unit drawn many times.

use candle_core::{Result, Tensor};

use super::categorical::Categorical;
use crate::units::unit::{Activation, Support, Unit};

pub struct Counts {
    pub words: usize,
    pub length: usize,
}

impl Counts {
    fn one_word(&self) -> Categorical {
        Categorical { states: self.words }
    }
}

impl Unit for Counts {
    fn support(&self) -> Support {
        Support::Counts { words: self.words, length: self.length }
    }

    fn activation(&self) -> Activation {
        Activation::Softmax
    }

    fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        self.one_word().cumulant(inputs)? * self.length as f64
    }

    fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        self.one_word().mean(inputs)? * self.length as f64
    }

    fn slope(&self, means: &Tensor) -> Result<Tensor> {
        self.one_word().slope(means)
    }

    fn input_for_mean(&self, means: &Tensor) -> Result<Tensor> {
        self.one_word().input_for_mean(&(means / self.length as f64)?)
    }

    /// `noise` has a column for each word of the document, not of the vocabulary.
    fn draw(&self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        let mut counts = vec![0.0; means.elem_count()];
        let rows = means.to_vec2::<f32>()?.into_iter().zip(noise.to_vec2::<f32>()?);
        for ((means, noise), counts) in rows.zip(counts.chunks_mut(self.words)) {
            draw_words(&means, self.length, |drawn| noise[drawn], counts);
        }
        Tensor::from_vec(counts, means.shape(), means.device())
    }

    fn loss(&self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        self.one_word().loss(inputs, targets)
    }
}

/// Draws multinomial `counts` of `length` words, whose `means` add up to that length.
///
/// The draws are made in rising order, so one pass over the vocabulary places them all.
pub(crate) fn draw_words(
    means: &[f32],
    length: usize,
    uniform: impl Fn(usize) -> f32,
    counts: &mut [f32],
) {
    counts.fill(0.0);
    let (mut word, mut covered, mut beyond) = (0, f64::from(means[0]), 1.0);
    for drawn in 0..length {
        // The least of n uniform numbers leaves u^(1/n) of the range beyond it.
        beyond *= f64::from(uniform(drawn)).powf(((length - drawn) as f64).recip());
        while covered <= (1.0 - beyond) * length as f64 && word + 1 < means.len() {
            word += 1;
            covered += f64::from(means[word]);
        }
        counts[word] += 1.0;
    }
}
