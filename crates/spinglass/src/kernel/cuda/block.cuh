// Sums and maxima over threads. All must take part, and each gets the same bits.

constexpr uint32_t WARPS = BLOCK / WARP;

template <class T, class Join> __device__ T over_warp(T x, Join join) {
  for (uint32_t gap = WARP / 2; gap > 0; gap /= 2) x = join(x, __shfl_xor_sync(0xFFFFFFFF, x, gap));
  return x;
}

template <class T, class Join> __device__ T over_block(T x, Join join) {
  SHARED(T, of_warps, WARPS);
  x = over_warp(x, join);
  if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = x;
  __syncthreads();
  x = of_warps[0];
  for (uint32_t warp = 1; warp < WARPS; warp++) x = join(x, of_warps[warp]);
  __syncthreads();
  return x;
}

template <class T> __device__ T warp_sum(T x) {
  return over_warp(x, [](T a, T b) { return a + b; });
}

__device__ inline float warp_max(float x) {
  return over_warp(x, [](float a, float b) { return fmaxf(a, b); });
}

template <class T> __device__ T block_sum(T x) {
  return over_block(x, [](T a, T b) { return a + b; });
}

__device__ inline float block_max(float x) {
  return over_block(x, [](float a, float b) { return fmaxf(a, b); });
}
