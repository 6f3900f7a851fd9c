// Rows that are made orthonormal at a time, as power_iteration.rs has it.
constexpr uint32_t PANEL = 32;

// A warp takes a row: v S vᵀ, where v S is `stretched`.
KERNEL(rayleigh_quotients, Out<float> quotients, In<float> stretched, In<float> vectors,
       size_t size) {
  if (thread_number() >= threads) return;
  const size_t row = thread_number() / WARP;
  double sum = 0;
  for (size_t j = threadIdx.x % WARP; j < size; j += WARP) {
    sum += double(stretched[row * size + j]) * vectors[row * size + j];
  }
  sum = warp_sum(sum);
  // NaN has no rank.
  if (threadIdx.x % WARP == 0) quotients[row] = isnan(sum) ? 0 : sum;
}

// A warp counts the rows that go before its own, and copies it to that place.
KERNEL(sort_stretched, Out<float> out, In<float> stretched, In<float> vectors, In<float> quotients,
       size_t size, float least, float floor) {
  if (thread_number() >= threads) return;
  const size_t row = thread_number() / WARP;
  uint32_t rank = 0;
  float largest = least;
  for (size_t other = threadIdx.x % WARP; other < size; other += WARP) {
    rank += quotients[other] > quotients[row] || (quotients[other] == quotients[row] && other < row);
    largest = fmaxf(largest, quotients[other]);
  }
  rank = warp_sum(rank);
  largest = warp_max(largest);
  for (size_t j = threadIdx.x % WARP; j < size; j += WARP) {
    out[rank * size + j] = stretched[row * size + j] / largest + floor * vectors[row * size + j];
  }
}

// A warp takes a pair of rows. In f32, the Gram matrix would lose what little parts them.
KERNEL(gram_matrix, Out<double> gram, In<float> panel, size_t rows, size_t size) {
  const size_t pair = thread_number() / WARP, row = pair / rows, other = pair % rows;
  if (thread_number() >= threads || other > row) return;
  double sum = 0;
  for (size_t j = threadIdx.x % WARP; j < size; j += WARP) {
    sum += double(panel[row * size + j]) * panel[other * size + j];
  }
  sum = warp_sum(sum);
  if (threadIdx.x % WARP == 0) gram[pair] = sum;
}

// Replaces the panel P with L⁻¹P, where L Lᵀ is its Gram matrix. Each block finds L for itself,
// with a thread for each of its rows, and then each thread solves for one column.
KERNEL(cholesky_solve, Out<float> panel, In<double> gram, size_t rows) {
  // Above f64's rounding, so that no pivot is negative, and far below f32's.
  const double SHIFT = 1e-13;
  SHARED(double, lower, PANEL * PANEL);
  const uint32_t row = threadIdx.x;
  for (uint32_t k = 0; k < rows; k++) {
    if (k <= row && row < rows) {
      const double least = SHIFT * gram[k * rows + k] + 1e-60;
      double pivot = gram[k * rows + k], entry = gram[row * rows + k];
      for (uint32_t j = 0; j < k; j++) {
        pivot -= lower[k * PANEL + j] * lower[k * PANEL + j];
        entry -= lower[row * PANEL + j] * lower[k * PANEL + j];
      }
      const double root = sqrt(fmax(pivot, 0.0) + least);
      lower[row * PANEL + k] = row == k ? root : entry / root;
    }
    __syncthreads();
  }
  const size_t column = thread_number();
  if (column >= threads) return;
  double solved[PANEL];
  for (uint32_t k = 0; k < rows; k++) {
    double rest = panel[k * threads + column];
    for (uint32_t j = 0; j < k; j++) rest -= lower[k * PANEL + j] * solved[j];
    solved[k] = rest / lower[k * PANEL + k];
    panel[k * threads + column] = solved[k];
  }
}
