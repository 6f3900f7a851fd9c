// As units/bins.rs has them.
constexpr uint32_t AXES = 2, LANES = 16;
constexpr float SHARPEST = 20;

// Where a unit lies in a row, and among the network's features, outputs and distributions.
// A discrete unit has no bins. cuda/coding_table.rs writes these.
struct Coded {
  static constexpr size_t FIELDS = 8;
  uint32_t kind, column, width, feature, output, state, bins;
  // Where its base, inner edges and features start in the list of numbers, with `bins` for each.
  uint32_t start;

  // As a unit of `len` columns from `cell` on, which a team takes.
  __device__ Unit spanning(size_t cell, uint32_t len, uint32_t team) const {
    return {Kind(kind), 0, 0, len, 1, team, cell};
  }

  __device__ float feature_at(In<float> numbers, uint32_t n, uint32_t bin) const {
    return numbers[start + (2 + n) * bins + bin];
  }

  __device__ float lowest_score(In<float> numbers, uint32_t bin) const {
    return bin == 0 ? -FLT_MAX : numbers[start + bins + bin - 1];
  }

  __device__ uint32_t bin_of(In<float> numbers, float score) const {
    uint32_t bin = 0;
    for (uint32_t end = bins; bin + 1 < end;) {
      const uint32_t middle = (bin + end) / 2;
      (numbers[start + bins + middle - 1] <= score ? bin : end) = middle;
    }
    return bin;
  }
};

// For a binned unit, `width` counts its features.
__device__ inline Coded coded(In<uint32_t> table, size_t number) {
  const size_t i = Coded::FIELDS * number;
  return {table[i],     table[i + 1], table[i + 2], table[i + 3],
          table[i + 4], table[i + 5], table[i + 6], table[i + 7]};
}

// A warp takes a row.
KERNEL(conceal, Out<float> shown, Out<float> targets, In<float> rows, In<uint32_t> table,
       size_t units, size_t columns, float skew, Key key) {
  if (thread_number() >= threads) return;
  const size_t row = thread_number() / WARP;
  float last = 0;
  for (size_t number = place_in(WARP); number < units; number += WARP) {
    if (isnan(rows[row * columns + coded(table, number).column])) continue;
    last = fmaxf(last, uniform_at(key, row, number));
  }
  const float share = fminf(team_max(WARP, last), powf(uniform_at(key, row, units), skew));
  for (size_t number = place_in(WARP); number < units; number += WARP) {
    const Coded unit = coded(table, number);
    const bool is_shown = uniform_at(key, row, number) < share;
    for (size_t j = 0, i = row * columns + unit.column; j < (unit.bins ? 1 : unit.width);
         i++, j++) {
      shown[i] = is_shown ? rows[i] : NAN;
      targets[i] = is_shown ? NAN : rows[i];
    }
  }
}

// In this kernel, `conditionals` and `log_loss`, a team takes a unit of a row.
KERNEL(embed, Out<float> features, Out<float> flags, In<float> rows, In<float> centre,
       In<uint32_t> table, size_t units, size_t team, size_t columns, In<float> numbers,
       size_t width) {
  if (thread_number() >= threads) return;
  const size_t own = thread_number() / team, row = own / units;
  const Coded unit = coded(table, own % units);
  const size_t cell = row * columns + unit.column;
  const uint32_t bin = unit.bin_of(numbers, rows[cell]);
  if (place_in(team) == 0) flags[own] = !isnan(rows[cell]);
  for (uint32_t j = place_in(team); j < unit.width; j += team) {
    const float x = unit.bins ? rows[cell] : rows[cell + j] - centre[unit.column + j];
    features[row * width + unit.feature + j] = isnan(x)    ? 0
                                               : unit.bins ? unit.feature_at(numbers, j, bin)
                                                           : x;
  }
}

KERNEL(rectify, Out<float> values, In<float> bias, size_t columns, float dropout, Key key) {
  const size_t i = thread_number(), row = i / columns, j = i % columns;
  if (i >= threads) return;
  const float x = values[i] + bias[j];
  const bool is_dropped =
      dropout > 0 && uniform_at(key, row * LANES + j % LANES, j / LANES) < dropout;
  values[i] = is_dropped || x < 0 ? 0 : x / (1 - dropout);
}

KERNEL(rectify_back, Out<float> deltas, In<float> activities) {
  const size_t i = thread_number();
  if (i < threads && !(activities[i] > 0)) deltas[i] = 0;
}

__device__ inline float precision_of(uint32_t axis, float output) {
  return (axis == 0 ? 1.0f : 0.1f) * expf(fminf(output, SHARPEST));
}

// One unit's outputs in one row, with their biases.
struct Outputs {
  In<float> sums;
  size_t first;

  __device__ float operator[](uint32_t j) const { return sums[first + j]; }
};

// As `take_probabilities` in binned.rs. `bins` is where the shares go. Returns the log of the chosen
// one's to the thread that has it, and 0 to the others.
__device__ inline float take_probabilities(Coded unit, In<float> numbers, Outputs outputs,
                                           uint32_t chosen, Unit bins, Cells shares) {
  const float precisions[AXES] = {precision_of(0, outputs[0]), precision_of(1, outputs[1])};
  FOR_COLUMNS(bin, bins) {
    float logit = numbers[unit.start + bin];
    for (uint32_t n = 0; n < AXES; n++) {
      const float gap = unit.feature_at(numbers, n, bin) - outputs[AXES + n];
      logit -= precisions[n] / 2 * gap * gap;
    }
    for (uint32_t n = AXES; n < unit.width; n++) {
      logit += outputs[AXES + n] * unit.feature_at(numbers, n, bin);
    }
    shares[bins.cell + bin] = logit;
  }
  const auto [largest, total] = normaliser(bins, shares);
  float log_share = 0;
  FOR_COLUMNS(bin, bins) {
    const float logit = shares[bins.cell + bin] - largest;
    shares[bins.cell + bin] = expf(logit) / total;
    if (bin == chosen) log_share = logit - logf(total);
  }
  return log_share;
}

KERNEL(conditionals, Out<float> out, In<float> sums, In<uint32_t> table, size_t units, size_t team,
       In<float> numbers, size_t width, size_t states) {
  if (thread_number() >= threads) return;
  const size_t own = thread_number() / team, row = own / units;
  const Coded unit = coded(table, own % units);
  const Outputs outputs = {sums, row * width + unit.output};
  const Unit shares =
      unit.spanning(row * states + unit.state, unit.bins ? unit.bins : unit.width, team);
  if (unit.bins) {
    take_probabilities(unit, numbers, outputs, 0, shares, out);
    return;
  }
  FOR_COLUMNS(j, shares) out[shares.cell + j] = outputs[j];
  take_means(shares, out);
}

// Writes the gradient of a binned unit's outputs, which lie at `place`, and returns its length.
__device__ inline float take_gradient(Coded unit, In<float> numbers, Outputs outputs, Unit bins,
                                      Cells misses, Unit place, Cells gradient) {
  float squares = 0;
  const auto keep = [&](uint32_t j, float part) {
    const float sum = team_sum(place.team, part);
    if (j % place.team == place_in(place.team)) gradient[place.cell + j] = sum;
    squares += sum * sum;
  };
  for (uint32_t n = 0; n < unit.width; n++) {
    const float centre = n < AXES ? outputs[AXES + n] : 0;
    const float precision = n < AXES ? precision_of(n, outputs[n]) : 1;
    float slope = 0, spread = 0;
    FOR_COLUMNS(bin, bins) {
      const float gap = unit.feature_at(numbers, n, bin) - centre, miss = misses[bins.cell + bin];
      slope += miss * gap;
      spread += miss * gap * gap;
    }
    keep(AXES + n, precision * slope);
    if (n < AXES) keep(n, -precision / 2 * spread);
  }
  return sqrtf(squares);
}

// `losses` has a column for each unit, and `shares` is working space.
KERNEL(log_loss, Out<float> gradient, Out<float> shares, Out<float> losses, In<float> sums,
       In<float> targets, In<uint32_t> table, size_t units, size_t team, size_t columns,
       In<float> numbers, size_t width, size_t states, float scale, float longest) {
  if (thread_number() >= threads) return;
  const size_t own = thread_number() / team, row = own / units;
  const Coded unit = coded(table, own % units);
  const Outputs outputs = {sums, row * width + unit.output};
  const Unit place = unit.spanning(outputs.first, unit.width + (unit.bins ? AXES : 0), team);
  const auto target = [&](uint32_t j) { return targets[row * columns + unit.column + j]; };
  float loss = 0;
  if (!unit.bins) {
    FOR_COLUMNS(j, place) gradient[place.cell + j] = outputs[j];
    take_losses(place, gradient, target,
                [&](uint32_t j, float part) { loss += isnan(target(j)) ? 0 : part; });
    take_means(place, gradient);
    FOR_COLUMNS(j, place) {
      const float miss = gradient[place.cell + j] - target(j);
      gradient[place.cell + j] = isnan(target(j)) ? 0 : scale * miss;
    }
  } else if (isnan(target(0))) {
    FOR_COLUMNS(j, place) gradient[place.cell + j] = 0;
  } else {
    const uint32_t bin = unit.bin_of(numbers, target(0));
    const Unit bins = unit.spanning(row * states + unit.state, unit.bins, team);
    loss = -take_probabilities(unit, numbers, outputs, bin, bins, shares);
    if (bin % team == place_in(team)) shares[bins.cell + bin] -= 1;
    const float length = take_gradient(unit, numbers, outputs, bins, shares, place, gradient);
    const float factor = scale / fmaxf(length / longest, 1.0f);
    FOR_COLUMNS(j, place) gradient[place.cell + j] = factor * gradient[place.cell + j];
  }
  loss = team_sum(team, loss);
  if (losses && place_in(team) == 0) losses[own] = loss;
}

// A thread takes a row. `table` has the one unit, whose cells start at `column` in `rows`.
KERNEL(draw_unit, Out<float> rows, Out<float> drawn, In<float> conditionals, In<double> uniforms,
       In<uint32_t> table, In<float> numbers, size_t column, size_t columns, float beta) {
  const size_t row = thread_number(), cell = row * columns + column;
  if (row >= threads) return;
  const Coded unit = coded(table, 0);
  const uint32_t width = unit.bins ? 1 : unit.width;
  if (!isnan(rows[cell])) {
    for (uint32_t j = 0; j < width; j++) drawn[row * width + j] = NAN;
    return;
  }
  const bool is_binary = unit.kind == BERNOULLI || unit.kind == SPIN;
  const float off = unit.kind == SPIN ? -1 : 0;
  const uint32_t count = is_binary ? 2 : unit.bins ? unit.bins : width;
  const auto share = [&](uint32_t state) {
    if (!is_binary) return conditionals[row * count + state];
    return state == 0 ? 1 - conditionals[row] : conditionals[row] - off;
  };
  float largest = 0;
  for (uint32_t state = 0; state < count; state++) largest = fmaxf(largest, share(state));
  const auto weight = [&](uint32_t state) {
    const double relative = share(state) / largest;
    return beta == 1 ? relative : pow(relative, double(beta));
  };
  double total = 0;
  for (uint32_t state = 0; state < count; state++) total += weight(state);
  uint32_t chosen = 0;
  for (double through = weight(0); chosen + 1 < count && through <= uniforms[row] * total;) {
    through += weight(++chosen);
  }
  for (uint32_t j = 0; j < width; j++) {
    const float value = unit.bins   ? unit.lowest_score(numbers, chosen)
                        : is_binary ? (chosen ? 1 : off)
                                    : j == chosen;
    rows[cell + j] = value;
    drawn[row * width + j] = value;
  }
}
