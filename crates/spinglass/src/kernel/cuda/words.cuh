// Four words, which one instruction loads.

#pragma once

struct alignas(16) Words {
  uint32_t a, b, c, d;

  __device__ uint32_t operator[](uint32_t n) const {
    return n == 0 ? a : n == 1 ? b : n == 2 ? c : d;
  }
};

#ifdef __CUDACC__
// For `In<Words>`.
__device__ inline Words __ldg(const Words *words) {
  const uint4 four = __ldg(reinterpret_cast<const uint4 *>(words));
  return {four.x, four.y, four.z, four.w};
}

// The bits of the first four numbers, which must start at a multiple of 16 bytes.
__device__ inline Words load_words(In<float> four) {
  return __ldg(reinterpret_cast<const Words *>(four.elements));
}
#endif
