KERNEL(hide, Out<float> values, In<uint32_t> table, size_t units, size_t columns,
       In<float> stand_ins, float row_chance, float chance, Key key) {
  if (thread_number() >= threads) return;
  const Unit unit = unit_at(thread_number(), table, units, columns);
  const bool chosen = uniform_at(key, unit.row, columns) < row_chance &&
                      uniform_at(key, unit.row, unit.column) < chance;
  for (uint32_t j = 0; j < unit.width; j++) {
    const float x = values[unit.cell + j];
    if (chosen || isnan(x)) values[unit.cell + j] = stand_ins[unit.column + j];
  }
}
