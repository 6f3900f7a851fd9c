KERNEL(cumulant, Out<float> out, Out<float> inputs, In<float> bias, In<uint32_t> table,
       size_t units, size_t columns) {
  const size_t row = thread_number();
  if (row >= threads) return;
  double sum = out[row];
  for (size_t number = 0; number < units; number++) {
    const Unit unit = unit_at(row * units + number, table, units, columns);
    add_bias(unit, inputs, bias);
    const float x = inputs[unit.cell];
    if (unit.kind >= CATEGORICAL) {
      const auto [largest, total] = normaliser(unit, inputs);
      sum += unit.draws * (largest + logf(total));
    } else {
      sum += unit.kind == BERNOULLI ? softplus(x)
             : unit.kind == SPIN    ? softplus(2 * x) - x
                                    : 0.5f * x * x;
    }
  }
  out[row] = sum;
}
