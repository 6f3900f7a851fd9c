use candle_core::{DType, Device, Tensor};
use spinglass::Key;
use spinglass::model::Rbm;
use spinglass::units::Units;

pub type Outcome = spinglass::Result<()>;

pub const CPU: &Device = &Device::Cpu;

pub fn normal(seed: u64, rows: usize, columns: usize) -> Tensor {
    Key::new(seed).normal((rows, columns), CPU).unwrap()
}

pub fn numbers(tensor: &Tensor) -> Vec<f64> {
    tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

/// The largest difference between two tensors, or NaN.
pub fn gap(a: &Tensor, b: &Tensor) -> f64 {
    assert_eq!(a.dims(), b.dims());
    numbers(a).iter().zip(numbers(b)).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

/// An RBM none of whose parameters is zero.
pub fn random_rbm(seed: u64, visible: Units, hidden: Units, std_dev: f64) -> Rbm {
    let bias = |label: u64, units: &Units| {
        (normal(1000 * label + seed, 1, units.columns()).squeeze(0).unwrap() * 0.5).unwrap()
    };
    let (visible_bias, hidden_bias) = (bias(1, &visible), bias(2, &hidden));
    Rbm {
        visible_bias,
        hidden_bias,
        ..Rbm::random(visible, hidden, std_dev, Key::new(seed), CPU).unwrap()
    }
}
