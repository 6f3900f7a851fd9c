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
    FOR_COLUMNS(j, unit) {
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
  const Unit unit = own_unit(table, units, columns);
  if (heat.holds(unit)) return;
  FOR_COLUMNS(j, unit) states[unit.cell + j] = inputs[unit.cell + j];
  add_bias(unit, states, bias);
  heat.draw_from_inputs(unit, states);
}

// A warp takes a chain.
KERNEL(add_excess, Out<float> excess, In<float> states, In<float> inputs, In<float> bias,
       In<float> base, size_t columns) {
  if (thread_number() >= threads) return;
  const size_t chain = thread_number() / WARP;
  double sum = 0;
  for (size_t j = threadIdx.x % WARP; j < columns; j += WARP) {
    const size_t i = chain * columns + j;
    sum += states[i] * (bias[j] + (inputs ? inputs[i] : 0) - (base ? base[j] : 0));
  }
  sum = warp_sum(sum);
  if (threadIdx.x % WARP == 0) excess[chain] = excess[chain] + sum;
}

// A general machine's symmetric couplings, and the states of the chain that starts at `row`.
struct Couplings {
  In<float> weight, triple;
  Out<float> states;
  size_t row, columns;

  // Threads differ in `to`, so it comes last in each index.
  __device__ float between(size_t from, size_t to, float by_pairs, float by_triples) const {
    float triples = 0;
    for (size_t k = 0; triple && k < columns; k++) {
      triples += triple[(from * columns + k) * columns + to] * states[row + k];
    }
    return by_pairs * weight[from * columns + to] + by_triples * triples;
  }

  __device__ float sent(size_t to, float by_pairs, float by_triples) const {
    float sum = 0;
    for (size_t from = 0; from < columns; from++) {
      const float state = states[row + from];
      if (state != 0) sum += state * between(from, to, by_pairs, by_triples);
    }
    return sum;
  }
};

// A block takes a chain. One thread draws each unit in turn, and all add its change to the inputs,
// which last from sweep to sweep unless they are to be `refreshed`.
KERNEL(sweep_general, Out<float> states, Out<float> inputs, Out<float> changes, Out<float> excess,
       In<float> weight, In<float> bias, In<float> triple, In<uint32_t> table, size_t units,
       size_t columns, size_t refreshed, In<float> base, In<float> known, size_t clamped,
       float beta, In<float> ladder, In<uint32_t> streams, Key key) {
  const size_t chain = blockIdx.x, row = chain * columns;
  const Heat heat = {base, known, clamped, beta, ladder, streams, key};
  const Couplings couplings = {weight, triple, states, row, columns};
  for (size_t to = threadIdx.x; refreshed && to < columns; to += BLOCK) {
    inputs[row + to] = bias[to] + couplings.sent(to, 1, 0.5f);
  }
  for (size_t number = 0; number < units; number++) {
    const Unit unit = unit_of(chain, number, table, columns);
    if (heat.holds(unit)) continue;
    __syncthreads();
    if (threadIdx.x == 0) {
      FOR_COLUMNS(j, unit) {
        changes[unit.cell + j] = -states[unit.cell + j];
        states[unit.cell + j] = inputs[unit.cell + j];
      }
      heat.draw_from_inputs(unit, states);
      FOR_COLUMNS(j, unit) changes[unit.cell + j] += states[unit.cell + j];
    }
    __syncthreads();
    for (size_t from = unit.column; from < unit.column + unit.width; from++) {
      const float change = changes[row + from];
      for (size_t to = threadIdx.x; change != 0 && to < columns; to += BLOCK) {
        inputs[row + to] += change * couplings.between(from, to, 1, 1);
      }
    }
  }
  if (!excess) return;
  double sum = 0;
  for (size_t j = threadIdx.x; j < columns; j += BLOCK) {
    const float state = states[row + j];
    if (state != 0) sum += state * (bias[j] - base[j] + couplings.sent(j, 0.5f, 1.0f / 6));
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) excess[chain] = excess[chain] + sum;
}
