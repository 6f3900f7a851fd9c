// The threads of a grid. Blocks run one after another, and a block's threads take turns.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

// Only grids of one dimension are simulated.
struct Place {
  uint32_t x, y, z;
};
inline Place threadIdx, blockIdx, blockDim = {1, 1, 1}, gridDim = {1, 1, 1};

namespace simulator {

constexpr uint32_t LANES = 32;
// Floats of shared memory, which is more than any GPU has.
constexpr size_t MOST_ROOM = 64 * 1024;

// As kernel.rs has it.
struct Grid {
  uint32_t blocks, block_size, room_bytes;
  int omitted_barrier;
  bool has_tf32;
};

inline Grid grid;
// It rises at each barrier and each new block. Nothing orders the threads within one phase.
inline uint64_t phase, first_phase_of_block;

// Calls `kernel` on each thread of `grid`. Returns the first fault's message, or null.
const char *run_grid(std::function<void()> kernel);

// Ends the launch. Kernels own nothing that needs destroying.
[[noreturn]] void fail(const char *message);

void barrier(int number);

// Waits for the whole warp, whose last lane calls `join` with what each has brought. It does not
// order their memory.
using Join = void (*)(void *const *lanes);
void meet(void *own, Join join);

template <class T> struct Shuffled {
  T offered, taken;
  uint32_t source;
};

} // namespace simulator

#define __syncthreads() simulator::barrier(__COUNTER__)

template <class T> T __shfl_sync(uint32_t mask, T value, uint32_t lane) {
  using namespace simulator;
  if (mask != 0xFFFFFFFF || lane >= LANES) fail("a shuffle must take one whole warp");
  Shuffled<T> own = {value, value, lane};
  meet(&own, [](void *const *lanes) {
    const auto at = [&](uint32_t n) { return static_cast<Shuffled<T> *>(lanes[n]); };
    for (uint32_t n = 0; n < LANES; n++) at(n)->taken = at(at(n)->source)->offered;
  });
  return own.taken;
}

template <class T> T __shfl_xor_sync(uint32_t mask, T value, uint32_t gap, int width = 32) {
  if (width != simulator::LANES) simulator::fail("a shuffle must take one whole warp");
  return __shfl_sync(mask, value, threadIdx.x % simulator::LANES ^ gap);
}

template <class T> T __shfl_up_sync(uint32_t mask, T value, uint32_t gap) {
  const uint32_t lane = threadIdx.x % simulator::LANES;
  return __shfl_sync(mask, value, lane >= gap ? lane - gap : lane);
}

inline int __any_sync(uint32_t, bool value) {
  using namespace simulator;
  meet(&value, [](void *const *lanes) {
    bool any = false;
    for (uint32_t n = 0; n < LANES; n++) any |= *static_cast<bool *>(lanes[n]);
    for (uint32_t n = 0; n < LANES; n++) *static_cast<bool *>(lanes[n]) = any;
  });
  return value;
}
