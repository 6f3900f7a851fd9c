// Runs a kernel on the host, one block after another, and stops it at its first fault.

#include <algorithm>
#include <deque>
#include <tuple>
#include <vector>

using std::max, std::min;

#include "threads.h"

#include "memory.h"

#define __device__
#define __expf expf

inline float cospif(float x) { return cos(M_PI * x); }
inline uint32_t __float_as_uint(float x) { return __builtin_bit_cast(uint32_t, x); }
inline float __uint_as_float(uint32_t x) { return __builtin_bit_cast(float, x); }

// One parameter, as simulator/grid.rs passes it. A buffer's bits are its address.
struct Word {
  uint64_t bits;
  size_t len;
};

// Of each element of each output.
using Histories = std::deque<std::vector<History>>;

// Like the driver, this takes as many bytes as the kernel's own type has.
template <class T> void unpack(T &value, Word word, Histories &) {
  std::memcpy(&value, &word.bits, sizeof value);
}

template <class T> void unpack(In<T> &buffer, Word word, Histories &) {
  buffer = {reinterpret_cast<const T *>(word.bits), word.len};
}

template <class T> void unpack(Out<T> &buffer, Word word, Histories &histories) {
  buffer = {reinterpret_cast<T *>(word.bits), word.len, histories.emplace_back(word.len).data()};
}

// Returns the fault's message, or null.
template <class... Types>
const char *run_grid(void (*kernel)(Types...), uint32_t blocks, uint32_t size, const Word *words) {
  if (size < WARP || (size & (size - 1))) return "a block must be a power of two of warps";
  Histories histories;
  std::tuple<Types...> arguments;
  std::apply([&](auto &...each) { (unpack(each, *words++, histories), ...); }, arguments);
  block.kernel = [&] { std::apply(kernel, arguments); };
  block.fault = nullptr;
  blockDim.x = size;
  for (blockIdx.x = 0; blockIdx.x < blocks && !block.fault; blockIdx.x++) run_block();
  return block.fault;
}

#define KERNEL(name, ...)                                                                   \
  static void name(size_t threads, __VA_ARGS__);                                            \
  extern "C" const char *parameters_of_##name() { return "size_t threads, " #__VA_ARGS__; } \
  extern "C" const char *run_##name(uint32_t blocks, uint32_t size, const Word *words) {    \
    return run_grid(name, blocks, size, words);                                             \
  }                                                                                         \
  static void name([[maybe_unused]] size_t threads, __VA_ARGS__)

#define BOUNDED_KERNEL(size, blocks, ...) KERNEL(__VA_ARGS__)
