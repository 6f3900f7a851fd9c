KERNEL(cumulant, Out<float> out, Out<float> inputs, In<float> bias, In<uint32_t> table,
       size_t units, size_t columns) {
  const size_t row = thread_number();
  if (row >= threads) return;
  double sum = out[row];
  for (size_t number = 0; number < units; number++) {
    const Unit unit = unit_at(row * units + number, table, units, columns);
    add_bias(unit, inputs, bias);
    sum += cumulant_of(unit, inputs);
  }
  out[row] = sum;
}
