// Kernels with which to test the simulator.

KERNEL(barrier_for_some, size_t count) {
  if (threadIdx.x < count) __syncthreads();
}

// Only the first block writes its shared memory.
KERNEL(stale_shared, Out<float> out) {
  SHARED(float, value, 1);
  if (thread_number() == 0) value[0] = 1;
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = value[0];
}

// A barrier orders the threads of one block, and no others.
KERNEL(sum_of_blocks, Out<float> out) {
  __syncthreads();
  if (threadIdx.x == 0) out[0] += 1;
}

// A shuffle is no barrier.
KERNEL(pass_after_shuffle, Out<float> out) {
  out[threadIdx.x] = 1;
  const float sum = team_sum(WARP, 1.0f);
  out[threadIdx.x ^ 1] += sum;
}

KERNEL(shuffle_for_some, size_t count) {
  if (threadIdx.x < count) team_sum(WARP, 1.0f);
}
