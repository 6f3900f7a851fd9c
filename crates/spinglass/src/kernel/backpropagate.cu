__device__ inline void apply_slope(Unit unit, Out<float> deltas, In<float> outputs,
                                   In<float> centre) {
  FOR_COLUMNS(j, unit) {
    const size_t i = unit.cell + j;
    deltas[i] = times_slope(unit.kind, deltas[i], outputs[i] + centre[unit.column + j]);
  }
}

KERNEL(backpropagate, Out<float> deltas, In<float> outputs, In<float> centre, In<uint32_t> table,
       size_t units, size_t columns) {
  Layer(table, units, columns).with_own_unit(threads, [&](Unit unit) {
    apply_slope(unit, deltas, outputs, centre);
  });
}

BOUNDED_KERNEL(BLOCK, 1, multiply_and_backpropagate, In<float> left, In<float> right, size_t rows,
               size_t depth, size_t is_transposed, size_t is_aligned, Out<float> deltas,
               In<float> outputs, In<float> centre, In<uint32_t> table, size_t units,
               size_t columns) {
  const SmallProduct product = {left, right, rows, depth, is_transposed, is_aligned};
  product.then(deltas, Layer(table, units, columns),
               [&](Unit unit) { apply_slope(unit, deltas, outputs, centre); });
}
