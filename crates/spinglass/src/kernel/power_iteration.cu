// Rows that are made orthonormal at a time, as power_iteration.rs has it.
constexpr uint32_t PANEL = 32;

// A warp takes a row: v S vᵀ, where v S is `stretched`.
KERNEL(rayleigh_quotients, Out<float> quotients, In<float> stretched, In<float> vectors,
       size_t size) {
  if (thread_number() >= threads) return;
  const size_t row = thread_number() / WARP;
  double sum = 0;
  for (size_t j = place_in(WARP); j < size; j += WARP) {
    sum += double(stretched[row * size + j]) * vectors[row * size + j];
  }
  sum = team_sum(WARP, sum);
  // NaN has no rank.
  if (place_in(WARP) == 0) quotients[row] = isnan(sum) ? 0 : sum;
}

// A warp counts the rows that go before its own, and copies it to that place.
KERNEL(sort_stretched, Out<float> out, In<float> stretched, In<float> vectors, In<float> quotients,
       size_t size, float least, float floor) {
  if (thread_number() >= threads) return;
  const size_t row = thread_number() / WARP;
  uint32_t rank = 0;
  float largest = least;
  for (size_t other = place_in(WARP); other < size; other += WARP) {
    rank +=
        quotients[other] > quotients[row] || (quotients[other] == quotients[row] && other < row);
    largest = fmaxf(largest, quotients[other]);
  }
  rank = team_sum(WARP, rank);
  largest = team_max(WARP, largest);
  for (size_t j = place_in(WARP); j < size; j += WARP) {
    out[rank * size + j] = stretched[row * size + j] / largest + floor * vectors[row * size + j];
  }
}

// A warp takes a pair of rows. In f32, the Gram matrix would lose what little parts them.
KERNEL(gram_matrix, Out<double> gram, In<float> panel, size_t rows, size_t size) {
  const size_t pair = thread_number() / WARP, row = pair / rows, other = pair % rows;
  if (thread_number() >= threads || other > row) return;
  double sum = 0;
  for (size_t j = place_in(WARP); j < size; j += WARP) {
    sum += double(panel[row * size + j]) * panel[other * size + j];
  }
  sum = team_sum(WARP, sum);
  if (place_in(WARP) == 0) gram[pair] = sum;
}

// Replaces the panel P with L⁻¹P, where L Lᵀ is its Gram matrix. Each block eliminates that matrix
// for itself, and then each thread solves for one column.
KERNEL(cholesky_solve, Out<float> panel, In<double> gram, size_t rows) {
  // Above f64's rounding, so that no pivot is negative, and far below f32's.
  const double SHIFT = 1e-13;
  SHARED(double, lower, PANEL *PANEL);
  SHARED(double, least, PANEL);
  SHARED(double, inverse_roots, PANEL);
  const uint32_t i = place_in(PANEL), first = threadIdx.x / PANEL;
  for (uint32_t j = first; j <= i; j += BLOCK / PANEL) {
    const double entry = i < rows ? gram[i * rows + j] : 0;
    const double shift = i == j ? SHIFT * entry + 1e-60 : 0;
    lower[j * PANEL + i] = entry + shift;
    if (i == j) least[i] = shift;
  }
  const auto pivot = [&](uint32_t k) { return fmax(lower[k * PANEL + k], least[k]); };
  for (uint32_t k = 0; k < PANEL; k++) {
    __syncthreads();
    const double share = i > k ? lower[k * PANEL + i] / pivot(k) : 0;
    for (uint32_t j = k + 1 + first; j <= i; j += BLOCK / PANEL) {
      lower[j * PANEL + i] -= share * lower[k * PANEL + j];
    }
  }
  if (first == 0) inverse_roots[i] = 1 / sqrt(pivot(i));
  __syncthreads();

  const size_t column = thread_number();
  if (column >= threads) return;
  double rest[PANEL];
#pragma unroll
  for (uint32_t k = 0; k < PANEL; k++) rest[k] = k < rows ? float(panel[k * threads + column]) : 0;
#pragma unroll
  for (uint32_t k = 0; k < PANEL; k++) {
    const double solved = rest[k] * inverse_roots[k], share = solved * inverse_roots[k];
    if (k < rows) panel[k * threads + column] = solved;
#pragma unroll
    for (uint32_t later = k + 1; later < PANEL; later++)
      rest[later] -= lower[k * PANEL + later] * share;
  }
}
