// For a block that takes one chain through all its sweeps. It keeps the units' inputs, and adds a
// row of weights only for a column that has changed.

// As sweep/mod.rs has it.
constexpr uint32_t REFRESH = 64;

// A unit of the block's chain, as it lies in the block's own arrays.
__device__ inline Unit in_own_row(Unit unit) {
  unit.cell = unit.column;
  return unit;
}

// A list of columns, and how far each has moved.
struct Changes {
  Cells columns, steps;
  uint32_t count;

  __device__ uint32_t column(uint32_t n) const { return __float_as_uint(columns[n]); }

  // A team moves some columns to their fresh states, and lists those that change.
  __device__ void adopt(uint32_t team, Cells states, Cells fresh, uint32_t first, uint32_t end) {
    uint32_t own = 0;
    for (uint32_t j = first + place_in(team); j < end; j += team) own += fresh[j] != states[j];
    const auto [through, total] = running_sum(team, own);
    for (uint32_t j = first + place_in(team); own > 0; j += team) {
      const float state = fresh[j], before = states[j];
      if (state == before) continue;
      columns[through - own] = __uint_as_float(j);
      steps[through - own--] = state - before;
      states[j] = state;
    }
    count = total;
  }

  // The block adds each listed row of `weight`, times its step. A weight takes hundreds of cycles
  // to arrive, so a thread asks for ROWS × COLUMNS of them before it uses any.
  template <uint32_t ROWS, uint32_t COLUMNS>
  __device__ void send(In<float> weight, Cells inputs, uint32_t width) const {
    for (uint32_t first = threadIdx.x; first < width; first += COLUMNS * blockDim.x) {
      float sums[COLUMNS] = {};
      const auto add_rows = [&](uint32_t done, uint32_t rows) {
        const Changes own = {columns + done, steps + done, rows};
        float weights[ROWS][COLUMNS];
        for (uint32_t n = 0; n < ROWS; n++) {
          const size_t start = size_t(own.column(min(n, rows - 1))) * width;
          for (uint32_t k = 0; k < COLUMNS; k++) {
            weights[n][k] = (weight + min(first + k * blockDim.x, width - 1))[start];
          }
        }
        for (uint32_t n = 0; n < ROWS; n++) {
          const float step = n < rows ? float(own.steps[n]) : 0;
          for (uint32_t k = 0; k < COLUMNS; k++) sums[k] += step * weights[n][k];
        }
      };
      uint32_t done = 0;
#pragma unroll 1
      for (; done + ROWS <= count; done += ROWS) add_rows(done, ROWS);
      if (done < count) add_rows(done, count - done);
      for (uint32_t k = 0; k < COLUMNS; k++) {
        if (first + k * blockDim.x < width) inputs[first + k * blockDim.x] += sums[k];
      }
    }
  }
};
