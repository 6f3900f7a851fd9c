KERNEL(activate, Out<float> values, In<float> bias, In<uint32_t> table, size_t units,
       size_t columns, Out<float> states, Key key, In<float> centre) {
  if (thread_number() >= threads) return;
  const Unit unit = unit_at(thread_number(), table, units, columns);
  add_bias(unit, values, bias);
  take_means(unit, values);
  if (states) {
    for (size_t i = unit.cell; i < unit.cell + unit.width; i++) states[i] = values[i];
    draw(unit, states, key, unit.row);
  }
  if (!centre) return;
  for (uint32_t j = 0; j < unit.width; j++) values[unit.cell + j] -= centre[unit.column + j];
}
