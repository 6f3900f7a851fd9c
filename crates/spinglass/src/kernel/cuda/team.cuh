// Sums and maxima over a team, which is one thread, a warp or a whole block. All its threads must
// take part, and each gets the same bits.

constexpr uint32_t ALL_LANES = 0xFFFFFFFF;

// This thread's number within its team, whose size is a power of two.
__device__ inline uint32_t place_in(uint32_t team) { return threadIdx.x & (team - 1); }

// Hands each lane the `x` of the last thread of one warp: the first lane the first warp's, and so on.
template <class T> __device__ T from_each_warp(uint32_t warps, T x) {
  SHARED(T, of_warps, WARP);
  if (place_in(WARP) == WARP - 1) of_warps[threadIdx.x / WARP] = x;
  __syncthreads();
  x = of_warps[place_in(warps)];
  __syncthreads();
  return x;
}

template <class T, class Join> __device__ T over_lanes(uint32_t lanes, T x, Join join) {
  for (uint32_t gap = lanes / 2; gap > 0; gap /= 2) x = join(x, __shfl_xor_sync(ALL_LANES, x, gap));
  return x;
}

template <class T, class Join> __device__ T over_team(uint32_t team, T x, Join join) {
  if (team > 1) x = over_lanes(WARP, x, join);
  return team > WARP ? over_lanes(team / WARP, from_each_warp(team / WARP, x), join) : x;
}

template <class T> __device__ T team_sum(uint32_t team, T x) {
  return over_team(team, x, [](T a, T b) { return a + b; });
}

__device__ inline float team_max(uint32_t team, float x) {
  return over_team(team, x, [](float a, float b) { return fmaxf(a, b); });
}

template <class T> __device__ T sum_through_lane(uint32_t lanes, T x) {
  for (uint32_t gap = 1; gap < lanes; gap *= 2) {
    const T earlier = __shfl_up_sync(ALL_LANES, x, gap);
    if (place_in(lanes) >= gap) x += earlier;
  }
  return x;
}

template <class T> struct RunningSum {
  // Up to and including this thread, and over all.
  T through, total;
};

template <class T> __device__ RunningSum<T> running_sum(uint32_t team, T x) {
  if (team == 1) return {x, x};
  x = sum_through_lane(WARP, x);
  if (team == WARP) return {x, __shfl_sync(ALL_LANES, x, WARP - 1)};
  const uint32_t warps = team / WARP, warp = threadIdx.x / WARP;
  const T of_warps = sum_through_lane(warps, from_each_warp(warps, x));
  const T before = __shfl_sync(ALL_LANES, of_warps, (warp - 1) % WARP);
  return {warp > 0 ? before + x : x, __shfl_sync(ALL_LANES, of_warps, warps - 1)};
}
