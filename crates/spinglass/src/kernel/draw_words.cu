// Replaces documents' mean counts with drawn ones, as units/kind/counts.rs does. A block takes a
// document. Each thread takes a stretch of the words, and places the rising draws that fall within it.
KERNEL(draw_words, Out<float> values, size_t words, size_t length, In<uint32_t> streams, Key key) {
  SHARED(double, of_stretches, BLOCK);
  SHARED(double, factors, BLOCK);
  const size_t row = blockIdx.x * words;
  const uint32_t stream = streams ? streams[blockIdx.x] : blockIdx.x;
  const uint32_t stretch = (words + BLOCK - 1) / BLOCK, first = threadIdx.x * stretch;
  const uint32_t end = first + stretch < words ? first + stretch : words;
  double own = 0, below = 0, beyond = 1;
  for (uint32_t j = first; j < end; j++) own += values[row + j];
  of_stretches[threadIdx.x] = own;
  __syncthreads();
  for (uint32_t thread = 0; thread < threadIdx.x; thread++) below += of_stretches[thread];

  uint32_t word = first, count = 0;
  double covered = first < end ? below + values[row + first] : 0;
  for (uint32_t done = 0; done < length; done += BLOCK) {
    const uint32_t left = length - done;
    if (threadIdx.x < left) {
      const double uniform = uniform_at(key, stream, done + threadIdx.x);
      factors[threadIdx.x] = pow(uniform, 1.0 / (left - threadIdx.x));
    }
    __syncthreads();
    for (uint32_t n = 0; first < end && n < left && n < BLOCK; n++) {
      beyond *= factors[n];
      const double place = (1 - beyond) * length;
      if (place < below || (place >= below + own && end < words)) continue;
      for (; covered <= place && word + 1 < end; count = 0) {
        values[row + word++] = count;
        covered += values[row + word];
      }
      count++;
    }
    __syncthreads();
  }
  for (; word < end; count = 0) values[row + word++] = count;
}
