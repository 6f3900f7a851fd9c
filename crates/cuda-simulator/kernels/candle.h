// The host's form of all that candle's kernels take from nvcc. Their indices are not checked.

#include <math.h>

#include <cassert>
#include <cuda/std/limits>
#include <type_traits>
#include <utility>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime_api.h>

#include "entry.h"

// build.rs finds the kernels by this attribute.
#undef __global__
#define __global__ __attribute__((used, noinline))
#undef __device__
#define __device__ inline
#undef __forceinline__
#define __forceinline__
#undef __shared__
#define __shared__ static

// Or candle would define what the toolkit already has.
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)

#define CANDLE_KERNEL(name) static simulator::Listed<name> name##_entry(#name, simulator::CANDLE);

template <class A, class B> std::common_type_t<A, B> min(A a, B b) { return b < a ? b : a; }
template <class A, class B> std::common_type_t<A, B> max(A a, B b) { return a < b ? b : a; }

template <class T> T rsqrt(T x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return rsqrt(x); }
template <class T> T normcdf(T x) { return erfc(-x / sqrt(T(2))) / 2; }
inline float normcdff(float x) { return normcdf(x); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

// Only one thread runs at a time.
template <class T, class U> T atomicAdd(T *at, U x) { return std::exchange(*at, *at + x); }
template <class T, class U> T atomicMin(T *at, U x) { return std::exchange(*at, min(*at, T(x))); }
template <class T, class U> T atomicMax(T *at, U x) { return std::exchange(*at, max(*at, T(x))); }
template <class T, class U> T atomicCAS(T *at, T expected, U x) {
  return std::exchange(*at, *at == expected ? x : *at);
}
