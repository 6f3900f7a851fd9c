// A small product in TF32, whose sums go straight to another kernel's work on each unit.
//
// A block takes one tile of the output, and its warps share out the terms. Each loads its factors into
// registers, in whatever order makes the loads widest, since the order of a sum's terms is free.

// As product/fused.rs has it.
constexpr uint32_t SIDE = 32;
// Terms that a warp loads at a time. Each lane gets four lines of four of them.
constexpr uint32_t STRETCH = 16;

using Square = float[4][4];

// `lines` × `terms`, where a line is a row of the left factor or a column of the right one.
struct Factor {
  In<float> values;
  uint32_t lines, terms;

  // With zeros past the edges. If `is_aligned`, the contiguous side is a multiple of four.
  template <bool are_terms_contiguous, bool is_aligned>
  __device__ void load(Square &square, uint32_t line, uint32_t term) const {
    const uint32_t row = are_terms_contiguous ? line : term;
    const uint32_t column = are_terms_contiguous ? term : line;
    const uint32_t rows = are_terms_contiguous ? lines : terms;
    const uint32_t columns = are_terms_contiguous ? terms : lines;
    for (uint32_t i = 0; i < 4; i++) {
      const In<float> run = values + (size_t(row + i) * columns + column);
      const auto exists = [&](uint32_t j) { return row + i < rows && column + j < columns; };
      const Words four = is_aligned && exists(0) ? load_words(run) : Words{};
      for (uint32_t j = 0; j < 4; j++) {
        const float value = is_aligned ? __uint_as_float(four[j]) : exists(j) ? run[j] : 0;
        (are_terms_contiguous ? square[i][j] : square[j][i]) = value;
      }
    }
  }
};

// A lane's sums: for two pairs of rows and four pairs of columns, the four that an instruction gives it.
using TileSums = float[2][4][4];

template <bool is_right_transposed, bool is_aligned>
__device__ void add_own_terms(TileSums &sums, Factor left, Factor right, uint32_t row,
                              uint32_t column) {
  // Two stretches are asked for before either is used, since they take hundreds of cycles to arrive.
  for (uint32_t start = threadIdx.x / WARP * 2 * STRETCH; start < left.terms;
       start += BLOCK / WARP * 2 * STRETCH) {
    Square rows[2], columns[2];
    for (uint32_t n = 0; n < 2; n++) {
      const uint32_t term = start + n * STRETCH + 4 * place_in(4), lines = place_in(WARP) / 4 * 4;
      left.load<true, is_aligned>(rows[n], row + lines, term);
      right.load<is_right_transposed, is_aligned>(columns[n], column + lines, term);
    }
#pragma unroll
    for (uint32_t n = 0; n < 32; n++) {
      const uint32_t j = n % 4, i = n / 4 % 2 * 2, k = n / 8 % 2 * 2;
      const Square &a = rows[n / 16], &b = columns[n / 16];
      const Words of_rows = {to_tf32(a[i][k]), to_tf32(a[i + 1][k]), to_tf32(a[i][k + 1]),
                             to_tf32(a[i + 1][k + 1])};
      add_tf32_product(sums[i / 2][j], of_rows, to_tf32(b[j][k]), to_tf32(b[j][k + 1]));
    }
  }
}

// What `Fused` passes ahead of the other kernel's parameters.
struct SmallProduct {
  In<float> left, right;
  size_t rows, depth, is_right_transposed, is_aligned;

  // Writes the product, and hands `visit` each of its units, which must be one column wide.
  template <class Visit> __device__ void then(Cells out, Layer layer, Visit visit) const {
    SHARED(float, of_warps, BLOCK / WARP * SIDE * (SIDE + 1));
    const uint32_t across = (layer.columns + SIDE - 1) / SIDE;
    const uint32_t row = blockIdx.x / across * SIDE, column = blockIdx.x % across * SIDE;
    const Factor a = {left, uint32_t(rows), uint32_t(depth)},
                 b = {right, layer.columns, uint32_t(depth)};
    TileSums sums = {};
    if (is_right_transposed && is_aligned) add_own_terms<true, true>(sums, a, b, row, column);
    else if (is_right_transposed) add_own_terms<true, false>(sums, a, b, row, column);
    else if (is_aligned) add_own_terms<false, true>(sums, a, b, row, column);
    else add_own_terms<false, false>(sums, a, b, row, column);

    // A row has a spare place, so that lanes meet in no bank.
    const auto place = [](uint32_t warp, uint32_t i, uint32_t j) {
      return (warp * SIDE + i) * (SIDE + 1) + j;
    };
    for (uint32_t n = 0; n < 32; n++) {
      const uint32_t i = place_in(WARP) / 4 * 4 + n / 16 * 2 + n / 2 % 2;
      const uint32_t j = place_in(4) * 8 + n % 2 * 4 + n / 4 % 4;
      of_warps[place(threadIdx.x / WARP, i, j)] = sums[n / 16][n / 4 % 4][n % 4];
    }
    __syncthreads();
    const uint32_t j = place_in(SIDE);
    if (column + j >= layer.columns) return;
#pragma unroll
    for (uint32_t n = 0; n < SIDE * SIDE / BLOCK; n++) {
      const uint32_t i = n * (BLOCK / SIDE) + threadIdx.x / SIDE;
      if (row + i >= rows) return;
      float sum = 0;
      for (uint32_t warp = 0; warp < BLOCK / WARP; warp++) sum += of_warps[place(warp, i, j)];
      const Unit unit = layer.narrow_unit(row + i, column + j);
      out[unit.cell] = sum;
      visit(unit);
    }
  }
};
