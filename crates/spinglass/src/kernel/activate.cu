__device__ inline void activate_unit(Unit unit, Out<float> values, In<float> bias,
                                     Out<float> states, Key key, In<float> centre) {
  add_bias(unit, values, bias);
  take_means(unit, values);
  if (states) {
    FOR_COLUMNS(j, unit) states[unit.cell + j] = values[unit.cell + j];
    draw(unit, states, key, unit.row);
  }
  if (!centre) return;
  FOR_COLUMNS(j, unit) values[unit.cell + j] -= centre[unit.column + j];
}

KERNEL(activate, Out<float> values, In<float> bias, In<uint32_t> table, size_t units,
       size_t columns, Out<float> states, Key key, In<float> centre) {
  Layer(table, units, columns).with_own_unit(threads, [&](Unit unit) {
    activate_unit(unit, values, bias, states, key, centre);
  });
}

BOUNDED_KERNEL(BLOCK, 1, multiply_and_activate, In<float> left, In<float> right, size_t rows,
               size_t depth, size_t is_transposed, size_t is_aligned, Out<float> values,
               In<float> bias, In<uint32_t> table, size_t units, size_t columns, Out<float> states,
               Key key, In<float> centre) {
  const SmallProduct product = {left, right, rows, depth, is_transposed, is_aligned};
  product.then(values, Layer(table, units, columns),
               [&](Unit unit) { activate_unit(unit, values, bias, states, key, centre); });
}
