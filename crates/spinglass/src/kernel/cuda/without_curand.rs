//! Takes the place of cuRAND, so that the linker leaves that library out.
//!
//! candle makes a generator as it opens a GPU, and has no feature to turn that off. Our own random
//! numbers come from random.cuh, so setting a generator up succeeds here, and using it fails.

use std::ffi::c_void;

use candle_core::cuda::cudarc::curand::sys::curandStatus_t::{
    self as Status, CURAND_STATUS_NOT_INITIALIZED, CURAND_STATUS_SUCCESS,
};

type Generator = *mut c_void;

/// cudarc never destroys a null generator.
#[unsafe(no_mangle)]
unsafe extern "C" fn curandCreateGenerator(generator: *mut Generator, _kind: u32) -> Status {
    // SAFETY: cuRAND's callers pass room for a generator.
    unsafe { generator.write(std::ptr::null_mut()) };
    CURAND_STATUS_SUCCESS
}

macro_rules! answer {
    ($status:ident: $($name:ident($($parameter:ty),*);)+) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name(_: Generator, $(_: $parameter),*) -> Status {
            $status
        })+
    };
}

answer! { CURAND_STATUS_SUCCESS:
    curandSetStream(*mut c_void);
    curandSetPseudoRandomGeneratorSeed(u64);
    curandDestroyGenerator();
}

answer! { CURAND_STATUS_NOT_INITIALIZED:
    curandGenerateUniform(*mut f32, usize);
    curandGenerateUniformDouble(*mut f64, usize);
    curandGenerateNormal(*mut f32, usize, f32, f32);
    curandGenerateNormalDouble(*mut f64, usize, f64, f64);
}

// Nothing calls these, but cudarc names them, which is enough for GNU ld to keep the library.
answer! { CURAND_STATUS_NOT_INITIALIZED:
    curandCreateGeneratorHost(); curandCreatePoissonDistribution(); curandDestroyDistribution();
    curandGenerate(); curandGenerateLogNormal(); curandGenerateLogNormalDouble();
    curandGenerateLongLong(); curandGeneratePoisson(); curandGeneratePoissonMethod();
    curandGenerateSeeds(); curandGetDirectionVectors32(); curandGetDirectionVectors64();
    curandGetProperty(); curandGetScrambleConstants32(); curandGetScrambleConstants64();
    curandGetVersion(); curandSetGeneratorOffset(); curandSetGeneratorOrdering();
    curandSetQuasiRandomGeneratorDimensions();
}
