//! The Q of a QR decomposition, by Householder reflections. nalgebra's is far slower, since it
//! cannot use the processor's widest vectors.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// Independent running sums, enough to fill the vector registers.
const LANES: usize = 16;

/// Orthonormal rows, of which the first k span the first k of these, if those are independent.
#[simd]
pub fn orthonormalise<S: Simd>(_: S, rows: Vec<f32>, columns: usize) -> Vec<f32> {
    // What parts nearly dependent rows would drown in the rounding of f32.
    let mut rows = Vec::from_iter(rows.into_iter().map(f64::from));
    // From its own column on, each row becomes the normal of a mirror that takes it onto that axis.
    for number in 0..rows.len() / columns {
        let (row, later) = rows[number * columns..].split_at_mut(columns);
        let normal = &mut row[number..];
        normalise(normal);
        normal[0] += 1f64.copysign(normal[0]);
        normalise(normal);
        for other in later.chunks_mut(columns) {
            reflect(&mut other[number..], normal);
        }
    }
    let mut axes = vec![0.0; rows.len()];
    for (number, row) in rows.chunks(columns).enumerate().rev() {
        axes[number * columns + number] = 1.0;
        for axis in axes[number * columns..].chunks_mut(columns) {
            reflect(&mut axis[number..], &row[number..]);
        }
    }
    axes.into_iter().map(|x| x as f32).collect()
}

/// Zeros stay as they are.
#[inline(always)]
fn normalise(vector: &mut [f64]) {
    let length = dot(vector, vector).sqrt();
    let scale = if length == 0.0 { 0.0 } else { length.recip() };
    vector.iter_mut().for_each(|x| *x *= scale);
}

#[inline(always)]
fn reflect(vector: &mut [f64], normal: &[f64]) {
    let twice = 2.0 * dot(vector, normal);
    for (x, along) in vector.iter_mut().zip(normal) {
        *x -= twice * along;
    }
}

#[inline(always)]
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f64>() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f64>()
}
