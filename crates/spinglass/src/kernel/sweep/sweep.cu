// What `Sweeps::heat` passes.
struct Heat {
  In<float> base, known;
  size_t clamped;
  float beta;
  In<float> ladder;
  In<uint32_t> streams;
  Key key;

  __device__ bool holds(Unit unit) const {
    return unit.column < clamped && !isnan(known[unit.row * clamped + unit.column]);
  }

  // Replaces a unit's inputs in the model with its states, drawn at this chain's temperature.
  __device__ void draw_from_inputs(Unit unit, Out<float> values) const {
    const float pull = ladder ? beta * ladder[unit.row] : beta;
    for (uint32_t j = 0; j < unit.width; j++) {
      const float start = base ? base[unit.column + j] : 0;
      values[unit.cell + j] = start + pull * (values[unit.cell + j] - start);
    }
    take_means(unit, values);
    draw(unit, values, key, streams ? streams[unit.row] : unit.row);
  }
};

KERNEL(clamp_known, Out<float> states, In<float> known, size_t columns, size_t clamped) {
  const size_t i = thread_number();
  if (i < threads && !isnan(known[i])) states[i / clamped * columns + i % clamped] = known[i];
}

KERNEL(draw_layer, Out<float> states, In<float> inputs, In<float> bias, In<uint32_t> table,
       size_t units, size_t columns, In<float> base, In<float> known, size_t clamped, float beta,
       In<float> ladder, In<uint32_t> streams, Key key) {
  if (thread_number() >= threads) return;
  const Heat heat = {base, known, clamped, beta, ladder, streams, key};
  const Unit unit = unit_at(thread_number(), table, units, columns);
  if (heat.holds(unit)) return;
  for (size_t i = unit.cell; i < unit.cell + unit.width; i++) states[i] = inputs[i];
  add_bias(unit, states, bias);
  heat.draw_from_inputs(unit, states);
}

KERNEL(add_excess, Out<float> excess, In<float> states, In<float> inputs, In<float> bias,
       In<float> base, size_t columns) {
  const size_t chain = thread_number();
  if (chain >= threads) return;
  double sum = excess[chain];
  for (size_t j = 0, i = chain * columns; j < columns; i++, j++) {
    sum += states[i] * (bias[j] + (inputs ? inputs[i] : 0) - (base ? base[j] : 0));
  }
  excess[chain] = sum;
}

// What a chain's states, which start at `row`, send to one column through pairs and triples.
__device__ inline float sent(size_t column, Out<float> states, size_t row, size_t columns,
                             In<float> weight, In<float> triple, float by_pairs, float by_triples) {
  float sum = 0;
  for (size_t j = 0; j < columns; j++) {
    if (states[row + j] == 0) continue;
    float coupling = by_pairs * weight[column * columns + j];
    for (size_t k = 0; triple && k < columns; k++) {
      coupling += by_triples * triple[(column * columns + j) * columns + k] * states[row + k];
    }
    sum += coupling * states[row + j];
  }
  return sum;
}

// A thread takes a whole chain, whose units must be drawn in turn.
KERNEL(sweep_general, Out<float> states, Out<float> excess, In<float> weight, In<float> bias,
       In<float> triple, In<uint32_t> table, size_t units, size_t columns, In<float> base,
       In<float> known, size_t clamped, float beta, In<float> ladder, In<uint32_t> streams,
       Key key) {
  const size_t chain = thread_number(), row = chain * columns;
  if (chain >= threads) return;
  const Heat heat = {base, known, clamped, beta, ladder, streams, key};
  for (size_t number = 0; number < units; number++) {
    const Unit unit = unit_at(chain * units + number, table, units, columns);
    if (heat.holds(unit)) continue;
    // A unit is not coupled to itself, so its own cells can hold its inputs meanwhile.
    for (size_t j = unit.column; j < unit.column + unit.width; j++) {
      states[row + j] = bias[j] + sent(j, states, row, columns, weight, triple, 1, 0.5f);
    }
    heat.draw_from_inputs(unit, states);
  }
  if (!excess) return;
  double sum = excess[chain];
  for (size_t j = 0; j < columns; j++) {
    if (states[row + j] == 0) continue;
    const float share = sent(j, states, row, columns, weight, triple, 0.5f, 1.0f / 6);
    sum += states[row + j] * (bias[j] - base[j] + share);
  }
  excess[chain] = sum;
}
