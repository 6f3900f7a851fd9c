KERNEL(log_bases, Out<float> out, In<float> states, In<uint32_t> table, size_t units,
       size_t columns) {
  Layer(table, units, columns).with_own_unit(threads, [&](Unit unit) {
    FOR_COLUMNS(j, unit) out[unit.cell + j] = log_base(unit.kind, states[unit.cell + j]);
  });
}
