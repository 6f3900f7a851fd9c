// What a kernel is written with. simulator/grid.h has the host's checked forms of the same.

#include <math.h>
#include <stddef.h>
#include <stdint.h>

// As launch.rs has them.
constexpr uint32_t BLOCK = 256, WARP = 32;

#ifdef __CUDACC__
template <class T> using In = const T *__restrict__;
template <class T> using Out = T *__restrict__;

#define SHARED(type, name, len) __shared__ type name[len]

// The grid is rounded up to whole blocks, so a kernel must ignore the numbers from `threads` up.
#define KERNEL(name, ...) extern "C" __global__ void name(size_t threads, __VA_ARGS__)
#else
#include "simulator/grid.h"
#endif

__device__ inline size_t thread_number() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }
