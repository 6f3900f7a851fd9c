KERNEL(log_bases, Out<float> out, In<float> states, In<uint32_t> table, size_t units,
       size_t columns) {
  if (thread_number() >= threads) return;
  const Unit unit = own_unit(table, units, columns);
  FOR_COLUMNS(j, unit) out[unit.cell + j] = log_base(unit, states[unit.cell + j]);
}
