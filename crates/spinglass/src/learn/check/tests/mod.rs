//! What learners and models ask of a GPU, as the simulator records it.

mod learners;
mod replay;
mod traffic;

use super::*;
use crate::open_gpu;

#[test]
fn training_through_the_cuda_bodies_follows_the_cpu() -> Result<()> {
    for finding in check_training(&open_gpu()?) {
        assert!(finding.passed(), "{finding:?}");
    }
    Ok(())
}
