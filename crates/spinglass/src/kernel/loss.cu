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

KERNEL(loss, Out<float> values, In<float> bias, In<uint32_t> table, size_t units, size_t columns,
       In<float> targets, float scale, Out<float> losses) {
  if (thread_number() >= threads) return;
  const Unit unit = unit_at(thread_number(), table, units, columns);
  add_bias(unit, values, bias);
  if (losses) take_losses(unit, values, targets, losses);
  take_means(unit, values);
  for (size_t i = unit.cell; i < unit.cell + unit.width; i++) {
    const bool known = !isnan(targets[i]);
    values[i] = known ? scale * (values[i] - targets[i]) : 0;
    if (losses && !known) losses[i] = 0;
  }
}
