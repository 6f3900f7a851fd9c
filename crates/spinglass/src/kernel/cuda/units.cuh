// A thread takes a whole unit of one row, since the columns of a category depend on each other.
// A document is one unit of many thousands of words, so it gets a block.

// As `cuda_number` in units.rs numbers them.
enum Kind : uint32_t { BERNOULLI, SPIN, GAUSSIAN, CATEGORICAL, COUNTS };

struct Unit {
  Kind kind;
  uint32_t row, column, width;
  // What a softmax's means add up to.
  uint32_t draws;
  // Where its first column lies in a matrix.
  size_t cell;
};

// The columns of a unit that are this thread's, counted from the unit's first.
#define FOR_COLUMNS(j, unit)                                                  \
  for (uint32_t j = (unit).kind == COUNTS ? threadIdx.x : 0; j < (unit).width; \
       j += (unit).kind == COUNTS ? BLOCK : 1)

// `table` has the kind, first column, width and draws of each unit.
__device__ inline Unit unit_of(size_t row, size_t number, In<uint32_t> table, size_t columns) {
  const size_t entry = 4 * number;
  const uint32_t column = table[entry + 1];
  return {Kind(table[entry]), uint32_t(row), column, table[entry + 2], table[entry + 3],
          row * columns + column};
}

// This thread's, in a grid of `UnitTable::threads`.
__device__ inline Unit own_unit(In<uint32_t> table, size_t units, size_t columns) {
  if (table[0] == COUNTS) return unit_of(blockIdx.x, 0, table, columns);
  return unit_of(thread_number() / units, thread_number() % units, table, columns);
}

__device__ inline void add_bias(Unit unit, Out<float> values, In<float> bias) {
  FOR_COLUMNS(j, unit) values[unit.cell + j] += bias[unit.column + j];
}

// The two parts of a category's log normaliser, kept apart so that large inputs lose no digits.
struct Normaliser {
  float largest, total;
};

__device__ inline Normaliser normaliser(Unit unit, Out<float> inputs) {
  float largest = -INFINITY, total = 0;
  FOR_COLUMNS(j, unit) largest = fmaxf(largest, inputs[unit.cell + j]);
  if (unit.kind == COUNTS) largest = block_max(largest);
  FOR_COLUMNS(j, unit) total += expf(inputs[unit.cell + j] - largest);
  if (unit.kind == COUNTS) total = block_sum(total);
  return {largest, total};
}

// Replaces inputs with their means.
__device__ inline void take_means(Unit unit, Out<float> values) {
  switch (unit.kind) {
  case BERNOULLI:
    values[unit.cell] = 1 / (1 + expf(-values[unit.cell]));
    break;
  case SPIN:
    values[unit.cell] = tanhf(values[unit.cell]);
    break;
  case GAUSSIAN:
    break;
  case CATEGORICAL:
  case COUNTS:
    const auto [largest, total] = normaliser(unit, values);
    FOR_COLUMNS(j, unit) {
      values[unit.cell + j] = unit.draws * expf(values[unit.cell + j] - largest) / total;
    }
  }
}

// As units/kind/counts.rs does it. Each thread takes a stretch of the words, and places those of
// the rising draws that fall within it.
__device__ inline void draw_words(Unit unit, Out<float> values, Key key, uint32_t stream) {
  SHARED(double, of_stretches, BLOCK);
  SHARED(double, factors, BLOCK);
  const uint32_t stretch = (unit.width + BLOCK - 1) / BLOCK, first = threadIdx.x * stretch;
  const uint32_t end = first + stretch < unit.width ? first + stretch : unit.width;
  double own = 0, below = 0, beyond = 1;
  __syncthreads();
  for (uint32_t j = first; j < end; j++) own += values[unit.cell + j];
  of_stretches[threadIdx.x] = own;
  __syncthreads();
  for (uint32_t thread = 0; thread < threadIdx.x; thread++) below += of_stretches[thread];

  uint32_t word = first, count = 0;
  double covered = first < end ? below + values[unit.cell + first] : 0;
  for (uint32_t done = 0; done < unit.draws; done += BLOCK) {
    const uint32_t left = unit.draws - done;
    if (threadIdx.x < left) {
      const double uniform = uniform_at(key, stream, done + threadIdx.x);
      factors[threadIdx.x] = pow(uniform, 1.0 / (left - threadIdx.x));
    }
    __syncthreads();
    for (uint32_t n = 0; first < end && n < left && n < BLOCK; n++) {
      beyond *= factors[n];
      const double place = (1 - beyond) * unit.draws;
      if (place < below || (place >= below + own && end < unit.width)) continue;
      for (; covered <= place && word + 1 < end; count = 0) {
        values[unit.cell + word++] = count;
        covered += values[unit.cell + word];
      }
      count++;
    }
    __syncthreads();
  }
  for (; word < end; count = 0) values[unit.cell + word++] = count;
}

// Replaces means with states drawn around them.
__device__ inline void draw(Unit unit, Out<float> values, Key key, uint32_t stream) {
  if (unit.kind == COUNTS) return draw_words(unit, values, key, stream);
  const float mean = values[unit.cell];
  const float noise = unit.kind == GAUSSIAN ? normal_at(key, stream, unit.column)
                                            : uniform_at(key, stream, unit.column);
  switch (unit.kind) {
  case BERNOULLI:
    values[unit.cell] = noise < mean ? 1 : 0;
    break;
  case SPIN:
    values[unit.cell] = 2 * noise - 1 < mean ? 1 : -1;
    break;
  case GAUSSIAN:
    values[unit.cell] = mean + noise;
    break;
  case COUNTS:
    break;
  case CATEGORICAL:
    float sum = 0;
    uint32_t chosen = 0;
    for (uint32_t j = 0; j + 1 < unit.width; j++) {
      sum += values[unit.cell + j];
      chosen += sum <= noise;
    }
    for (uint32_t j = 0; j < unit.width; j++) values[unit.cell + j] = j == chosen;
  }
}

__device__ inline float softplus(float x) { return fmaxf(x, 0.0f) + log1pf(expf(-fabsf(x))); }

__device__ inline float cumulant_of(Unit unit, Out<float> inputs) {
  const float x = unit.kind == COUNTS ? 0 : float(inputs[unit.cell]);
  switch (unit.kind) {
  case BERNOULLI:
    return softplus(x);
  case SPIN:
    return softplus(2 * x) - x;
  case GAUSSIAN:
    return 0.5f * x * x;
  case CATEGORICAL:
  case COUNTS:
    break;
  }
  const auto [largest, total] = normaliser(unit, inputs);
  return unit.draws * (largest + logf(total));
}

// Hands `keep` each column's share of the loss, where `target` gives its state.
template <class Target, class Keep>
__device__ void take_losses(Unit unit, Out<float> inputs, Target target, Keep keep) {
  const float x = unit.kind == COUNTS ? 0 : float(inputs[unit.cell]), s = target(0);
  switch (unit.kind) {
  case BERNOULLI:
    return keep(0, softplus(x) - s * x);
  case SPIN:
    return keep(0, softplus(2 * x) - (1 + s) * x);
  case GAUSSIAN:
    return keep(0, 0.5f * (x - s) * (x - s));
  case CATEGORICAL:
  case COUNTS:
    const auto [largest, total] = normaliser(unit, inputs);
    FOR_COLUMNS(j, unit) keep(j, target(j) * (logf(total) - (inputs[unit.cell + j] - largest)));
  }
}

__device__ inline float log_base(Unit unit, float state) {
  const float HALF_LOG_TAU = 0.9189385332046727f;
  return unit.kind == GAUSSIAN ? -0.5f * state * state - HALF_LOG_TAU : 0;
}

// Multiplies a gradient by the derivative of the unit's mean. A softmax has none of its own.
__device__ inline float times_slope(Unit unit, float delta, float mean) {
  switch (unit.kind) {
  case BERNOULLI:
    return delta * mean * (1 - mean);
  case SPIN:
    return delta * (1 - mean * mean);
  case GAUSSIAN:
    return delta;
  case CATEGORICAL:
  case COUNTS:
    break;
  }
  return NAN;
}
