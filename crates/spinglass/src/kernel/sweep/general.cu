// One chain of a general machine, whose couplings are symmetric and zero within a unit.
struct Walker {
  Layer layer;
  In<float> weight, bias, triple;
  Cells states, inputs, fresh;
  Changes changes;
  // This thread's share of U.
  double excess;

  // What the listed changes send to a column through the triples.
  __device__ float by_triples(uint32_t to) const {
    const size_t columns = layer.columns;
    float sum = 0;
    for (uint32_t n = 0; triple && n < changes.count; n++) {
      const size_t from = changes.column(n);
      float pairs = 0;
      for (size_t k = 0; k < columns; k++) {
        pairs += triple[(from * columns + k) * columns + to] * states[k];
      }
      sum += changes.steps[n] * pairs;
    }
    return sum;
  }

  // Sums the inputs afresh, as one change from all zeros.
  __device__ void refresh(const Heat &heat) {
    for (uint32_t j = threadIdx.x; j < layer.columns; j += blockDim.x) {
      fresh[j] = states[j];
      states[j] = 0;
      inputs[j] = 0;
    }
    changes.adopt(blockDim.x, states, fresh, 0, layer.columns);
    __syncthreads();
    changes.send<16, 1>(weight, inputs, layer.columns);
    excess = 0;
    for (uint32_t j = threadIdx.x; j < layer.columns; j += blockDim.x) {
      const float pairs = inputs[j], triples = by_triples(j) / 2;
      excess +=
          states[j] * (double(bias[j] - heat.base_at(blockIdx.x, j)) + pairs / 2 + triples / 3.0);
      inputs[j] = bias[j] + pairs + triples;
    }
    __syncthreads();
  }

  // A warp draws the categorical unit `next`, and returns the number of the unit after it.
  __device__ uint32_t visit_category(const Heat &heat, uint32_t next) {
    Unit unit = in_own_row(layer.unit(blockIdx.x, next, WARP));
    // Saying so spares the code for every other kind.
    unit.kind = CATEGORICAL;
    if (heat.holds(unit)) return next + 1;
    heat.draw_into(unit, fresh, [&](uint32_t j) { return float(inputs[unit.column + j]); });
    bool has_moved = false;
    FOR_COLUMNS(j, unit) has_moved |= fresh[unit.column + j] != states[unit.column + j];
    if (!__any_sync(ALL_LANES, has_moved)) return next + 1;
    FOR_COLUMNS(j, unit) count_step(heat, unit.column + j);
    changes.adopt(WARP, states, fresh, unit.column, unit.column + unit.width);
    return next + 1;
  }

  // The same for binary units. Each lane tries one, and only the first that flips is changed.
  __device__ uint32_t visit_bits(const Heat &heat, uint32_t next) {
    const uint32_t ahead = (threadIdx.x - next) % WARP, number = next + ahead;
    const bool exists = number < layer.units;
    const Unit unit = layer.unit(blockIdx.x, exists ? number : next, 1);
    bool stops = !exists || unit.is_softmax(), flips = false;
    if (!stops && !heat.holds(unit)) {
      const float uniform = uniform_at(heat.key, heat.stream(unit.row), unit.column);
      const float input = heat.tempered(unit.row, unit.column, inputs[unit.column]);
      const float state = draw_binary(unit.kind, input, uniform);
      fresh[unit.column] = state;
      stops = flips = state != states[unit.column];
    }
    const auto least = [](uint32_t a, uint32_t b) { return min(a, b); };
    const uint32_t passed = over_team(WARP, stops ? ahead : WARP, least);
    flips &= ahead == passed;
    if (flips) {
      count_step(heat, unit.column);
      changes.adopt(1, states, fresh, unit.column, unit.column + 1);
    }
    changes.count = __any_sync(ALL_LANES, flips);
    return next + passed + changes.count;
  }

  __device__ void count_step(const Heat &heat, uint32_t column) {
    excess +=
        (fresh[column] - states[column]) * (inputs[column] - heat.base_at(blockIdx.x, column));
  }

  // The first warp draws units until one changes, and then all add that change to the inputs.
  __device__ void sweep(const Heat &heat) {
    SHARED(uint32_t, news, 2);
    for (uint32_t next = 0; next < layer.units;) {
      changes.count = 0;
      while (threadIdx.x < WARP && next < layer.units && changes.count == 0) {
        const bool is_category = layer.table[4 * next] == CATEGORICAL;
        next = is_category ? visit_category(heat, next) : visit_bits(heat, next);
      }
      if (threadIdx.x < 2) news[threadIdx.x] = threadIdx.x == 0 ? next : changes.count;
      __syncthreads();
      next = news[0];
      changes.count = news[1];
      changes.send<2, 5>(weight, inputs, layer.columns);
      for (uint32_t j = threadIdx.x; triple && j < layer.columns; j += blockDim.x) {
        inputs[j] += by_triples(j);
      }
      __syncthreads();
    }
  }
};

// A block takes a chain.
BOUNDED_KERNEL(BLOCK, 3, sweep_general, Out<float> states, Out<float> excess, In<float> weight,
               In<float> bias, In<float> triple, In<uint32_t> table, size_t units, size_t columns,
               size_t count, float beta_step, In<float> base, size_t base_stride, In<float> known,
               size_t clamped, float beta, In<float> ladder, In<uint32_t> streams, Key key,
               Out<float> spill, size_t room_len) {
  with_own_room(spill, room_len, [&](Cells room) {
    const Heat first(base, base_stride, known, clamped, beta, ladder, streams, key);
    const Changes none = {room + 3 * columns, room + 4 * columns, 0};
    Walker walker = {Layer(table, units, columns), weight, bias, triple, room, room + columns,
                     room + 2 * columns,           none,   0};
    const size_t row = blockIdx.x * columns;
    for (uint32_t j = threadIdx.x; j < columns; j += blockDim.x) walker.states[j] = states[row + j];
    double sum = 0;
    for (uint32_t sweep = 0; sweep < count; sweep++) {
      const Heat heat = first.later(sweep * beta_step, sweep);
      if (sweep % REFRESH == 0) walker.refresh(heat);
      walker.sweep(heat);
      sum += walker.excess;
    }
    for (uint32_t j = threadIdx.x; j < columns; j += blockDim.x) states[row + j] = walker.states[j];
    sum = team_sum(blockDim.x, sum);
    if (excess && threadIdx.x == 0) excess[blockIdx.x] = sum;
  });
}
