// What a kernel is written with. simulator/grid.h has the host's checked forms of the same.

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <utility>

// As launch.rs has them.
constexpr uint32_t BLOCK = 256, WARP = 32;

#ifdef __CUDACC__
template <class T> using In = const T *__restrict__;
template <class T> using Out = T *__restrict__;

#define SHARED(type, name, len) __shared__ type name[len]

// As launch.rs has it.
constexpr size_t MOST_PARAMETERS = 20;

// Each parameter of a kernel is in the low bytes of a word.
struct Parameters {
  uint64_t words[MOST_PARAMETERS];
};

template <class T> __device__ __forceinline__ T from_word(uint64_t word) {
  T value;
  memcpy(&value, &word, sizeof value);
  return value;
}

template <class Body> struct Unpack;
template <class... Types> struct Unpack<void(Types...)> {
  template <void (*body)(Types...), size_t... N>
  static __device__ __forceinline__ void call(const Parameters &given, const uint64_t *stored,
                                              std::index_sequence<N...>) {
    static_assert(sizeof...(N) <= MOST_PARAMETERS);
    body(from_word<Types>(stored ? stored[N] : given.words[N])...);
  }
  using Places = std::index_sequence_for<Types...>;
};

// A graph repeats its launches as they were, so there the words are `stored` on the device.
// The grid is rounded up to whole blocks, so a kernel must ignore the numbers from `threads` up.
#define KERNEL(name, ...)                                                               \
  __device__ __forceinline__ void name##_body(size_t threads, __VA_ARGS__);             \
  extern "C" __global__ void name(const Parameters given, const uint64_t *stored) {     \
    using Own = Unpack<decltype(name##_body)>;                                          \
    Own::call<name##_body>(given, stored, Own::Places());                               \
  }                                                                                     \
  __device__ __forceinline__ void name##_body(size_t threads, __VA_ARGS__)
#else
#include "simulator/grid.h"
#endif

__device__ inline size_t thread_number() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }
