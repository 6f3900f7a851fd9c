//! The shifter of Hinton and Sejnowski (1986): eight bits, the same bits rotated, and the shift.

use anyhow::Result;
use candle_core::Device;
use spinglass::Key;

use spinglass_data::{Array, Values};

const BITS: usize = 8;
const SHIFTS: usize = 3;
const CHANCE_OF_ON: f32 = 0.3;

/// The last three columns are one-hot, for a rotation of −1, 0 or +1 places.
pub fn generate(test: bool) -> Result<Array> {
    let rows = if test { 5000 } else { 20_000 };
    let uniforms = Key::new(1986).fold(u64::from(test)).uniform((rows, BITS + 1), &Device::Cpu)?;
    let rows_of_bits = uniforms.to_vec2::<f32>()?.into_iter().flat_map(|uniforms| {
        let first: Vec<u8> = uniforms[..BITS].iter().map(|&u| u8::from(u < CHANCE_OF_ON)).collect();
        let (shift, mut second) = ((uniforms[BITS] * SHIFTS as f32) as usize, first.clone());
        second.rotate_right((BITS + shift - 1) % BITS);
        [first, second, (0..SHIFTS).map(|unit| u8::from(unit == shift)).collect()].concat()
    });
    Ok(Array::new(2 * BITS + SHIFTS, Values::Bytes(rows_of_bits.collect())))
}
