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

  // A discrete one, as it lies among the outputs.
  __device__ Unit among_outputs(size_t row, size_t outputs) const {
    return {Kind(kind), uint32_t(row), output, width, 1, row * outputs + output};
  }

  __device__ float feature_at(In<float> numbers, uint32_t n, uint32_t bin) const {
    return numbers[start + (2 + n) * bins + bin];
  }

  __device__ uint32_t bin_of(In<float> numbers, float score) const {
    uint32_t bin = 0;
    while (bin + 1 < bins && numbers[start + bins + bin] <= score) bin++;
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
  for (size_t number = threadIdx.x % WARP; number < units; number += WARP) {
    if (isnan(rows[row * columns + coded(table, number).column])) continue;
    last = fmaxf(last, uniform_at(key, row, number));
  }
  const float share = fminf(warp_max(last), powf(uniform_at(key, row, units), skew));
  for (size_t number = threadIdx.x % WARP; number < units; number += WARP) {
    const Coded unit = coded(table, number);
    const bool is_shown = uniform_at(key, row, number) < share;
    for (size_t j = 0, i = row * columns + unit.column; j < (unit.bins ? 1 : unit.width); i++, j++) {
      shown[i] = is_shown ? rows[i] : NAN;
      targets[i] = is_shown ? NAN : rows[i];
    }
  }
}

KERNEL(embed, Out<float> features, Out<float> flags, In<float> rows, In<float> centre,
       In<uint32_t> table, size_t units, size_t columns, In<float> numbers, size_t width) {
  if (thread_number() >= threads) return;
  const Coded unit = coded(table, thread_number() % units);
  const size_t row = thread_number() / units, cell = row * columns + unit.column;
  const uint32_t bin = unit.bin_of(numbers, rows[cell]);
  flags[thread_number()] = !isnan(rows[cell]);
  for (uint32_t j = 0; j < unit.width; j++) {
    const float x = unit.bins ? rows[cell] : rows[cell + j] - centre[unit.column + j];
    features[row * width + unit.feature + j] =
        isnan(x) ? 0 : unit.bins ? unit.feature_at(numbers, j, bin) : x;
  }
}

KERNEL(rectify, Out<float> values, In<float> bias, size_t columns, float dropout, Key key) {
  const size_t i = thread_number(), row = i / columns, j = i % columns;
  if (i >= threads) return;
  const float x = values[i] + bias[j];
  const bool is_dropped = dropout > 0 && uniform_at(key, row * LANES + j % LANES, j / LANES) < dropout;
  values[i] = is_dropped || x < 0 ? 0 : x / (1 - dropout);
}

KERNEL(rectify_back, Out<float> deltas, In<float> activities) {
  const size_t i = thread_number();
  if (i < threads && !(activities[i] > 0)) deltas[i] = 0;
}

__device__ inline float precision_of(uint32_t axis, float output) {
  return (axis == 0 ? 1.0f : 0.1f) * expf(fminf(output, SHARPEST));
}

// As `take_probabilities` in binned.rs, with the bins' shares from `first` on. `output` gives each
// of the unit's outputs, with its bias.
template <class Output>
__device__ float take_probabilities(Coded unit, In<float> numbers, Output output, uint32_t chosen,
                                    Out<float> shares, size_t first) {
  const float precisions[AXES] = {precision_of(0, output(0)), precision_of(1, output(1))};
  float largest = -INFINITY, total = 0;
  for (uint32_t bin = 0; bin < unit.bins; bin++) {
    float logit = numbers[unit.start + bin];
    for (uint32_t n = 0; n < unit.width; n++) {
      const float at = unit.feature_at(numbers, n, bin), own = output(AXES + n);
      logit += n < AXES ? -precisions[n] / 2 * (at - own) * (at - own) : own * at;
    }
    shares[first + bin] = logit;
    largest = fmaxf(largest, logit);
  }
  const float logit = shares[first + chosen];
  for (size_t i = first; i < first + unit.bins; i++) total += expf(shares[i] - largest);
  for (size_t i = first; i < first + unit.bins; i++) shares[i] = expf(shares[i] - largest) / total;
  return logit - largest - logf(total);
}

KERNEL(conditionals, Out<float> out, In<float> outputs, In<float> bias, In<uint32_t> table,
       size_t units, In<float> numbers, size_t width, size_t states) {
  if (thread_number() >= threads) return;
  const Coded unit = coded(table, thread_number() % units);
  const size_t row = thread_number() / units, first = row * states + unit.state;
  const auto output = [&](uint32_t j) {
    return outputs[row * width + unit.output + j] + bias[unit.output + j];
  };
  if (unit.bins) {
    take_probabilities(unit, numbers, output, 0, out, first);
    return;
  }
  Unit own = unit.among_outputs(row, width);
  own.cell = first;
  FOR_COLUMNS(j, own) out[first + j] = output(j);
  take_means(own, out);
}

// Replaces a binned unit's outputs, from `cell` on, with the gradient, and returns its length.
__device__ inline float take_gradient(Coded unit, In<float> numbers, Out<float> outputs, size_t cell,
                                      Out<float> misses, size_t first) {
  float squares = 0;
  for (uint32_t n = 0; n < unit.width; n++) {
    const float centre = n < AXES ? float(outputs[cell + AXES + n]) : 0;
    float slope = 0, spread = 0;
    for (uint32_t bin = 0; bin < unit.bins; bin++) {
      const float gap = unit.feature_at(numbers, n, bin) - centre;
      slope += misses[first + bin] * gap;
      spread += misses[first + bin] * gap * gap;
    }
    if (n < AXES) {
      const float precision = precision_of(n, outputs[cell + n]);
      slope *= precision;
      spread *= -precision / 2;
      outputs[cell + n] = spread;
      squares += spread * spread;
    }
    outputs[cell + AXES + n] = slope;
    squares += slope * slope;
  }
  return sqrtf(squares);
}

// `losses` has a column for each unit, and `shares` is working space.
KERNEL(log_loss, Out<float> outputs, Out<float> shares, Out<float> losses, In<float> bias,
       In<float> targets, In<uint32_t> table, size_t units, size_t columns, In<float> numbers,
       size_t width, size_t states, float scale, float longest) {
  if (thread_number() >= threads) return;
  const Coded unit = coded(table, thread_number() % units);
  const size_t row = thread_number() / units, first = row * states + unit.state;
  const auto target = [&](uint32_t j) { return targets[row * columns + unit.column + j]; };
  Unit own = unit.among_outputs(row, width);
  own.width += unit.bins ? AXES : 0;
  add_bias(own, outputs, bias);
  float loss = 0;
  if (!unit.bins) {
    take_losses(own, outputs, target, [&](uint32_t j, float it) { loss += isnan(target(j)) ? 0 : it; });
    take_means(own, outputs);
    FOR_COLUMNS(j, own) {
      outputs[own.cell + j] = isnan(target(j)) ? 0 : scale * (outputs[own.cell + j] - target(j));
    }
  } else if (isnan(target(0))) {
    FOR_COLUMNS(j, own) outputs[own.cell + j] = 0;
  } else {
    const uint32_t bin = unit.bin_of(numbers, target(0));
    const auto output = [&](uint32_t j) { return float(outputs[own.cell + j]); };
    loss = -take_probabilities(unit, numbers, output, bin, shares, first);
    shares[first + bin] -= 1;
    const float excess = take_gradient(unit, numbers, outputs, own.cell, shares, first) / longest;
    FOR_COLUMNS(j, own) outputs[own.cell + j] = outputs[own.cell + j] * scale / fmaxf(excess, 1.0f);
  }
  if (losses) losses[thread_number()] = loss;
}
