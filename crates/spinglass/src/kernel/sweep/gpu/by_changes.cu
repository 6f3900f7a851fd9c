// One layer of one chain of an RBM.
struct Side {
  Layer layer;
  In<float> bias;
  // A row for each of its columns, to the other side.
  In<float> weight;
  Cells states, inputs;

  // As if both sides were all zeros.
  __device__ void forget() const {
    for (uint32_t j = threadIdx.x; j < layer.columns; j += blockDim.x) {
      states[j] = 0;
      inputs[j] = bias[j];
    }
  }

  __device__ void draw(const Heat &heat, Cells fresh) const {
    const auto visit = [&](Unit unit) {
      if (heat.holds(unit)) {
        FOR_COLUMNS(j, unit) fresh[unit.column + j] = states[unit.column + j];
      } else {
        heat.draw_into(in_own_row(unit), fresh,
                       [&](uint32_t j) { return float(inputs[unit.column + j]); });
      }
    };
    const uint32_t team = min(team_for(layer.units, layer.columns), WARP);
    for (uint32_t number = threadIdx.x / team; number < layer.units; number += blockDim.x / team) {
      if (layer.units == layer.columns) visit(layer.narrow_unit(blockIdx.x, number));
      else visit(layer.unit(blockIdx.x, number, team));
    }
    __syncthreads();
  }

  // Adopts the fresh states, and brings the other side's inputs up to date.
  __device__ void send(Cells fresh, Changes changes, const Side &other) const {
    changes.adopt(blockDim.x, states, fresh, 0, layer.columns);
    __syncthreads();
    changes.send<16, 1>(weight, other.inputs, other.layer.columns);
    __syncthreads();
  }
};

// A block takes a chain.
BOUNDED_KERNEL(LARGEST_BLOCK, 1, sweep_by_changes, Out<float> states, Out<float> excess,
               In<float> upward, In<float> visible_bias, In<uint32_t> visible_table,
               size_t visible_units, size_t visible_columns, In<float> downward,
               In<float> hidden_bias, In<uint32_t> hidden_table, size_t hidden_units,
               size_t hidden_columns, size_t count, float beta_step, In<float> base,
               size_t base_stride, In<float> known, size_t clamped, float beta, In<float> ladder,
               In<uint32_t> streams, Key key, Out<float> spill, size_t room_len) {
  with_own_room(spill, room_len, [&](Cells room) {
    const Heat first(base, base_stride, known, clamped, beta, ladder, streams, key);
    const Layer below(visible_table, visible_units, visible_columns);
    const Layer above(hidden_table, hidden_units, hidden_columns);
    const uint32_t widest = max(below.columns, above.columns);
    const Cells second = room + 2 * below.columns, fresh = second + 2 * above.columns;
    const Side visible = {below, visible_bias, upward, room, room + below.columns};
    const Side hidden = {above, hidden_bias, downward, second, second + above.columns};
    const Changes changes = {fresh + widest, fresh + 2 * widest, 0};
    const size_t row = size_t(blockIdx.x) * below.columns;
    for (uint32_t j = threadIdx.x; j < below.columns; j += blockDim.x) fresh[j] = states[row + j];
    double sum = 0;
    for (uint32_t sweep = 0; sweep < count; sweep++) {
      if (sweep % REFRESH == 0) {
        visible.forget();
        hidden.forget();
      }
      visible.send(fresh, changes, hidden);
      hidden.draw(first.later(sweep * beta_step, 2 * sweep).of_hidden_layer(), fresh);
      hidden.send(fresh, changes, visible);
      visible.draw(first.later(sweep * beta_step, 2 * sweep + 1), fresh);
      for (uint32_t j = threadIdx.x; excess && j < widest; j += blockDim.x) {
        if (j < above.columns) sum += hidden.states[j] * hidden_bias[j];
        if (j < below.columns) sum += fresh[j] * (visible.inputs[j] - first.base_at(blockIdx.x, j));
      }
    }
    for (uint32_t j = threadIdx.x; j < below.columns; j += blockDim.x) states[row + j] = fresh[j];
    sum = team_sum(blockDim.x, sum);
    if (excess && threadIdx.x == 0) excess[blockIdx.x] = sum;
  });
}
