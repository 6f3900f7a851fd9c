// What a kernel is written with. crates/cuda-simulator has the host's checked forms of the same.

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <utility>

// As launch.rs has them.
constexpr uint32_t WARP = 32, BLOCK = 256, LARGEST_BLOCK = 1024;

#ifdef __CUDACC__
// Nothing writes an input while the kernel runs, so its loads need not wait for any store.
template <class T> struct In {
  const T *elements;

  __device__ explicit operator bool() const { return elements; }
  __device__ T operator[](size_t i) const { return __ldg(elements + i); }
  __device__ In operator+(size_t start) const { return {elements + start}; }
};

template <class T> using Out = T *__restrict__;

// Part of an output or of shared memory, which other threads may change between barriers.
using Cells = float *;

#define SHARED(type, name, len) __shared__ type name[len]

// Hands `body` the block's working space, in a kernel that `launch_with_room` starts. It is compiled
// twice, since a pointer that may lead to either kind of memory is several times slower.
template <class Body> __device__ void with_own_room(Out<float> spill, size_t len, Body body) {
  extern __shared__ float room[];
  if (spill) body(spill + blockIdx.x * len);
  else body(room);
}

// As launch.rs has it.
constexpr size_t MOST_PARAMETERS = 25;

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
#define KERNEL(name, ...) KERNEL_WITH(, name, __VA_ARGS__)

// One that is held to so few registers that a multiprocessor can run so many blocks of this size.
#define BOUNDED_KERNEL(size, blocks, name, ...) \
  KERNEL_WITH(__launch_bounds__(size, blocks), name, __VA_ARGS__)

#define KERNEL_WITH(bounds, name, ...)                                                     \
  __device__ __forceinline__ void name##_body(size_t threads, __VA_ARGS__);                \
  extern "C" __global__ void bounds name(const Parameters given, const uint64_t *stored) { \
    using Own = Unpack<decltype(name##_body)>;                                             \
    Own::call<name##_body>(given, stored, Own::Places());                                  \
  }                                                                                        \
  __device__ __forceinline__ void name##_body(size_t threads, __VA_ARGS__)
#endif

__device__ inline size_t thread_number() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

// The next multiple of `part`.
__device__ inline size_t in_whole(size_t len, size_t part) {
  return (len + part - 1) / part * part;
}
