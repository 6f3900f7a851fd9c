// Our own kernels, with the host's form of all that they take from nvcc but their buffers.

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <algorithm>
#include <utility>

using std::max, std::min;

#define __device__
#define __expf expf

#define KERNEL(name, ...)                                                                       \
  [[gnu::flatten]] void name(size_t threads, __VA_ARGS__);                                      \
  simulator::Listed<name> name##_entry(#name, simulator::SOURCE, "size_t threads, " #__VA_ARGS__); \
  void name([[maybe_unused]] size_t threads, __VA_ARGS__)

#define BOUNDED_KERNEL(size, blocks, ...) KERNEL(__VA_ARGS__)

// Each of the two files that include this one has its own copy.
namespace {

float cospif(float x) { return cos(M_PI * x); }
uint32_t __float_as_uint(float x) { return __builtin_bit_cast(uint32_t, x); }
float __uint_as_float(uint32_t x) { return __builtin_bit_cast(float, x); }

#include "cuda/words.cuh"
#include "tensor_cores.h"

Words load_words(In<float> numbers) { return load_four<Words>(numbers); }

#include "cuda/all.cu"

} // namespace
