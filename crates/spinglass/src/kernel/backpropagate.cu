KERNEL(backpropagate, Out<float> deltas, In<float> outputs, In<float> centre, In<uint32_t> table,
       size_t units, size_t columns) {
  if (thread_number() >= threads) return;
  const Unit unit = own_unit(table, units, columns);
  const float mean = outputs[unit.cell] + centre[unit.column];
  deltas[unit.cell] = times_slope(unit, deltas[unit.cell], mean);
}
