// A thread takes a whole unit of one row, since the columns of a category depend on each other.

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

// `table` has the kind, first column, width and draws of each of the `units`.
__device__ inline Unit unit_at(size_t thread, In<uint32_t> table, size_t units, size_t columns) {
  const size_t row = thread / units, entry = 4 * (thread % units);
  const uint32_t column = table[entry + 1];
  return {Kind(table[entry]), uint32_t(row), column, table[entry + 2], table[entry + 3],
          row * columns + column};
}

__device__ inline void add_bias(Unit unit, Out<float> values, In<float> bias) {
  for (uint32_t j = 0; j < unit.width; j++) values[unit.cell + j] += bias[unit.column + j];
}

// The two parts of a category's log normaliser, kept apart so that large inputs lose no digits.
struct Normaliser {
  float largest, total;
};

__device__ inline Normaliser normaliser(Unit unit, Out<float> inputs) {
  float largest = inputs[unit.cell], total = 0;
  for (uint32_t j = 1; j < unit.width; j++) largest = fmaxf(largest, inputs[unit.cell + j]);
  for (uint32_t j = 0; j < unit.width; j++) total += expf(inputs[unit.cell + j] - largest);
  return {largest, total};
}

// Replaces inputs with their means.
__device__ inline void take_means(Unit unit, Out<float> values) {
  const float x = values[unit.cell];
  switch (unit.kind) {
  case BERNOULLI:
    values[unit.cell] = 1 / (1 + expf(-x));
    break;
  case SPIN:
    values[unit.cell] = tanhf(x);
    break;
  case GAUSSIAN:
    break;
  case CATEGORICAL:
  case COUNTS:
    const auto [largest, total] = normaliser(unit, values);
    for (size_t i = unit.cell; i < unit.cell + unit.width; i++) {
      values[i] = unit.draws * expf(values[i] - largest) / total;
    }
  }
}

// As units/kind/counts.rs does it.
__device__ inline void draw_words(Unit unit, Out<float> values, Key key, uint32_t stream) {
  double covered = 0, beyond = 1;
  uint32_t drawn = 0;
  bool waiting = false;
  for (uint32_t j = 0; j < unit.width; j++) {
    covered += values[unit.cell + j];
    const uint32_t before = drawn;
    for (; drawn < unit.draws; drawn++) {
      if (!waiting) beyond *= pow(double(uniform_at(key, stream, drawn)), 1.0 / (unit.draws - drawn));
      waiting = covered <= (1 - beyond) * unit.draws && j + 1 < unit.width;
      if (waiting) break;
    }
    values[unit.cell + j] = drawn - before;
  }
}

// Replaces means with states drawn around them.
__device__ inline void draw(Unit unit, Out<float> values, Key key, uint32_t stream) {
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
    draw_words(unit, values, key, stream);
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
  const float x = inputs[unit.cell];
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

__device__ inline void take_losses(Unit unit, Out<float> inputs, In<float> targets,
                                   Out<float> losses) {
  const float x = inputs[unit.cell], s = targets[unit.cell];
  switch (unit.kind) {
  case BERNOULLI:
    losses[unit.cell] = softplus(x) - s * x;
    break;
  case SPIN:
    losses[unit.cell] = softplus(2 * x) - (1 + s) * x;
    break;
  case GAUSSIAN:
    losses[unit.cell] = 0.5f * (x - s) * (x - s);
    break;
  case CATEGORICAL:
  case COUNTS:
    const auto [largest, total] = normaliser(unit, inputs);
    for (size_t i = unit.cell; i < unit.cell + unit.width; i++) {
      losses[i] = targets[i] * (logf(total) - (inputs[i] - largest));
    }
  }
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
