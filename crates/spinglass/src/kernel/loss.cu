KERNEL(loss, Out<float> values, In<float> bias, In<uint32_t> table, size_t units, size_t columns,
       In<float> targets, float scale, Out<float> losses) {
  Layer(table, units, columns).with_own_unit(threads, [&](Unit unit) {
    add_bias(unit, values, bias);
    if (losses) {
      take_losses(
          unit, values, [&](uint32_t j) { return targets[unit.cell + j]; },
          [&](uint32_t j, float loss) { losses[unit.cell + j] = loss; });
    }
    take_means(unit, values);
    FOR_COLUMNS(j, unit) {
      const size_t i = unit.cell + j;
      const bool known = !isnan(targets[i]);
      values[i] = known ? scale * (values[i] - targets[i]) : 0;
      if (losses && !known) losses[i] = 0;
    }
  });
}
