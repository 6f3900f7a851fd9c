// ptxas 13.0 crashes on a kernel named `mask` in a module that also has shuffles.
KERNEL(mask_units, Out<float> values, In<uint32_t> table, size_t units, size_t columns,
       In<float> replacements, float row_probability, float probability, Key key) {
  Layer(table, units, columns).with_own_unit(threads, [&](Unit unit) {
    const bool chosen = uniform_at(key, unit.row, columns) < row_probability &&
                        uniform_at(key, unit.row, unit.column) < probability;
    FOR_COLUMNS(j, unit) {
      const float x = values[unit.cell + j];
      if (chosen || isnan(x)) values[unit.cell + j] = replacements[unit.column + j];
    }
  });
}
