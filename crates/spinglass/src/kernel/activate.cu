KERNEL(activate, Out<float> values, In<float> bias, In<uint32_t> table, size_t units,
       size_t columns, Out<float> states, Key key, In<float> centre) {
  if (thread_number() >= threads) return;
  const Unit unit = own_unit(table, units, columns);
  add_bias(unit, values, bias);
  take_means(unit, values);
  if (states) {
    FOR_COLUMNS(j, unit) states[unit.cell + j] = values[unit.cell + j];
    draw(unit, states, key, unit.row);
  }
  if (!centre) return;
  FOR_COLUMNS(j, unit) values[unit.cell + j] -= centre[unit.column + j];
}
