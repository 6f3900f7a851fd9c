// A team of threads takes a whole unit of one row, since the columns of a softmax depend on each other.

// As `cuda_number` in units.rs numbers them.
enum Kind : uint32_t { BERNOULLI, SPIN, GAUSSIAN, RELU, CATEGORICAL, COUNTS };

struct Unit {
  Kind kind;
  uint32_t row, column, width;
  // What a softmax's means add up to.
  uint32_t draws;
  uint32_t team;
  // Where its first column lies in a matrix.
  size_t cell;

  __device__ bool is_softmax() const { return kind >= CATEGORICAL; }
};

// The columns of a unit that are this thread's, counted from the unit's first.
#define FOR_COLUMNS(j, unit) \
  for (uint32_t j = place_in((unit).team); j < (unit).width; j += (unit).team)

// As `team_for` in unit_table.rs has it.
__device__ inline uint32_t team_for(uint32_t units, uint32_t columns) {
  return columns < 2 * units ? 1 : units == 1 && columns > BLOCK ? BLOCK : WARP;
}

struct Layer {
  // The kind, first column, width and draws of each unit.
  In<uint32_t> table;
  uint32_t units, columns;

  __device__ Layer(In<uint32_t> table, size_t units, size_t columns)
      : table(table), units(units), columns(columns) {}

  __device__ Unit unit(size_t row, uint32_t number, uint32_t team) const {
    const uint32_t column = table[4 * number + 1];
    return {Kind(table[4 * number]), uint32_t(row),         column,
            table[4 * number + 2],   table[4 * number + 3], team,
            row * columns + column};
  }

  // For a layer whose units are all one column wide. What is constant here, the compiler keeps in
  // registers, and loads without waiting for the table.
  __device__ Unit narrow_unit(size_t row, uint32_t number) const {
    return {Kind(table[4 * number]), uint32_t(row), number, 1, table[4 * number + 3], 1,
            row * columns + number};
  }

  // Hands `visit` this thread's unit, in a grid of `UnitTable::threads`.
  template <class Visit> __device__ void with_own_unit(size_t threads, Visit visit) const {
    const size_t thread = thread_number();
    if (thread >= threads) return;
    if (units == columns) return visit(narrow_unit(thread / units, thread % units));
    const uint32_t team = team_for(units, columns);
    visit(unit(thread / team / units, thread / team % units, team));
  }
};

__device__ inline void add_bias(Unit unit, Cells values, In<float> bias) {
  FOR_COLUMNS(j, unit) values[unit.cell + j] += bias[unit.column + j];
}

// The two parts of a softmax's log normaliser, kept apart so that large inputs lose no digits.
struct Normaliser {
  float largest, total;
};

__device__ inline Normaliser normaliser(Unit unit, Cells inputs) {
  float largest = -INFINITY, total = 0;
  FOR_COLUMNS(j, unit) largest = fmaxf(largest, inputs[unit.cell + j]);
  largest = team_max(unit.team, largest);
  FOR_COLUMNS(j, unit) total += expf(inputs[unit.cell + j] - largest);
  return {largest, team_sum(unit.team, total)};
}

// Of any kind but a softmax, as are `state_of`, `cumulant_at` and `loss_at`.
__device__ inline float mean_of(Kind kind, float input) {
  if (kind == RELU) return rectified_mean(input);
  return kind == BERNOULLI ? 1 / (1 + expf(-input)) : kind == SPIN ? tanhf(input) : input;
}

// Replaces inputs with their means.
__device__ inline void take_means(Unit unit, Cells values) {
  if (!unit.is_softmax()) {
    FOR_COLUMNS(j, unit) values[unit.cell] = mean_of(unit.kind, values[unit.cell]);
    return;
  }
  const auto [largest, total] = normaliser(unit, values);
  FOR_COLUMNS(j, unit) {
    values[unit.cell + j] = unit.draws * expf(values[unit.cell + j] - largest) / total;
  }
}

__device__ inline float state_of(Kind kind, float mean, float noise) {
  if (kind == GAUSSIAN) return mean + noise;
  if (kind == RELU) return rectified_state(mean, noise);
  return kind == SPIN ? (2 * noise - 1 < mean ? 1 : -1) : noise < mean;
}

// A bit or a spin, straight from its input, without the branches and the division of a mean.
__device__ inline float draw_binary(Kind kind, float input, float uniform) {
  const bool is_on = uniform * expf(kind == SPIN ? -2 * input : -input) < 1 - uniform;
  return is_on ? 1 : kind == SPIN ? -1 : 0;
}

// Replaces means with states drawn around them. A document's are left to `draw_words`.
__device__ inline void draw(Unit unit, Cells values, Key key, uint32_t stream) {
  if (unit.kind == COUNTS) return;
  const float noise = unit.kind == GAUSSIAN ? normal_at(key, stream, unit.column)
                                            : uniform_at(key, stream, unit.column);
  if (!unit.is_softmax()) {
    FOR_COLUMNS(j, unit) values[unit.cell] = state_of(unit.kind, values[unit.cell], noise);
    return;
  }
  float below = 0;
  uint32_t passed = 0;
  for (uint32_t first = 0; first + 1 < unit.width; first += unit.team) {
    const uint32_t j = first + place_in(unit.team);
    const bool counts = j + 1 < unit.width;
    const auto [through, total] = running_sum(unit.team, counts ? float(values[unit.cell + j]) : 0);
    passed += counts && below + through <= noise;
    below += total;
  }
  const uint32_t chosen = team_sum(unit.team, passed);
  FOR_COLUMNS(j, unit) values[unit.cell + j] = j == chosen;
}

__device__ inline float softplus(float x) { return fmaxf(x, 0.0f) + log1pf(expf(-fabsf(x))); }

__device__ inline float cumulant_at(Kind kind, float x) {
  if (kind == RELU) return rectified_cumulant(x);
  return kind == BERNOULLI ? softplus(x) : kind == SPIN ? softplus(2 * x) - x : 0.5f * x * x;
}

// The first thread of the team gets it, and the others 0.
__device__ inline float cumulant_of(Unit unit, Cells inputs) {
  const bool is_first = place_in(unit.team) == 0;
  if (!unit.is_softmax()) return is_first ? cumulant_at(unit.kind, inputs[unit.cell]) : 0;
  const auto [largest, total] = normaliser(unit, inputs);
  return is_first ? unit.draws * (largest + logf(total)) : 0;
}

__device__ inline float loss_at(Kind kind, float x, float state) {
  if (kind == GAUSSIAN) return 0.5f * (x - state) * (x - state);
  if (kind == RELU) return rectified_cumulant(x) + state * (0.5f * state - x);
  return kind == SPIN ? softplus(2 * x) - (1 + state) * x : softplus(x) - state * x;
}

// Hands `keep` each column's share of the loss, where `target` gives its state.
template <class Target, class Keep>
__device__ void take_losses(Unit unit, Cells inputs, Target target, Keep keep) {
  if (!unit.is_softmax()) {
    FOR_COLUMNS(j, unit) keep(j, loss_at(unit.kind, inputs[unit.cell], target(j)));
    return;
  }
  const auto [largest, total] = normaliser(unit, inputs);
  FOR_COLUMNS(j, unit) keep(j, target(j) * (logf(total) - (inputs[unit.cell + j] - largest)));
}

__device__ inline float log_base(Kind kind, float state) {
  return kind == GAUSSIAN || kind == RELU ? -0.5f * state * state - HALF_LOG_TAU : 0;
}

// Multiplies a gradient by the derivative of the unit's mean. A softmax has none of its own.
__device__ inline float times_slope(Kind kind, float delta, float mean) {
  if (kind == BERNOULLI) return delta * mean * (1 - mean);
  if (kind == RELU) return delta * rectified_slope(mean);
  return kind == SPIN ? delta * (1 - mean * mean) : kind == GAUSSIAN ? delta : NAN;
}
