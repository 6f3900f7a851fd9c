KERNEL(draw_layer, Out<float> states, In<float> inputs, In<float> bias, In<uint32_t> table,
       size_t units, size_t columns, In<float> base, size_t base_stride, In<float> known,
       size_t clamped, float beta, In<float> ladder, In<uint32_t> streams, Key key) {
  const Heat heat(base, base_stride, known, clamped, beta, ladder, streams, key);
  Layer(table, units, columns).with_own_unit(threads, [&](Unit unit) {
    if (heat.holds(unit)) return;
    heat.draw_into(unit, states,
                   [&](uint32_t j) { return inputs[unit.cell + j] + bias[unit.column + j]; });
  });
}

// A warp takes a chain.
KERNEL(add_excess, Out<float> excess, In<float> states, In<float> inputs, In<float> bias,
       In<float> base, size_t base_stride, size_t columns) {
  if (thread_number() >= threads) return;
  const size_t chain = thread_number() / WARP;
  double sum = 0;
  for (size_t j = place_in(WARP); j < columns; j += WARP) {
    const size_t i = chain * columns + j;
    sum += states[i] *
           (bias[j] + (inputs ? inputs[i] : 0) - (base ? base[chain * base_stride + j] : 0));
  }
  sum = team_sum(WARP, sum);
  if (place_in(WARP) == 0) excess[chain] = excess[chain] + sum;
}
