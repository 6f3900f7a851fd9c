__device__ inline void draw(Unit unit, Out<float> means, Out<float> states, Key key) {
  const float mean = means[unit.cell];
  const float noise = unit.kind == GAUSSIAN ? normal_at(key, unit.row, unit.column)
                                            : uniform_at(key, unit.row, unit.column);
  switch (unit.kind) {
  case BERNOULLI:
    states[unit.cell] = noise < mean ? 1 : 0;
    break;
  case SPIN:
    states[unit.cell] = 2 * noise - 1 < mean ? 1 : -1;
    break;
  case GAUSSIAN:
    states[unit.cell] = mean + noise;
    break;
  case CATEGORICAL:
    float sum = 0;
    uint32_t chosen = 0;
    for (uint32_t j = 0; j + 1 < unit.width; j++) {
      sum += means[unit.cell + j];
      chosen += sum <= noise;
    }
    for (uint32_t j = 0; j < unit.width; j++) states[unit.cell + j] = j == chosen;
  }
}

KERNEL(activate, Out<float> values, In<float> bias, In<uint32_t> table, size_t units,
       size_t columns, Out<float> states, Key key, In<float> centre) {
  if (thread_number() >= threads) return;
  const Unit unit = unit_at(thread_number(), table, units, columns);
  add_bias(unit, values, bias);
  take_means(unit, values);
  if (states) draw(unit, values, states, key);
  if (!centre) return;
  for (uint32_t j = 0; j < unit.width; j++) values[unit.cell + j] -= centre[unit.column + j];
}
