// A row gets a warp, or a block if its one unit does.
KERNEL(cumulant, Out<float> out, Out<float> inputs, In<float> bias, In<uint32_t> table,
       size_t units, size_t columns) {
  if (thread_number() >= threads) return;
  const uint32_t team = team_for(units, columns), crew = team == BLOCK ? BLOCK : WARP;
  const size_t row = thread_number() / crew;
  double sum = 0;
  for (size_t number = place_in(crew) / team; number < units; number += crew / team) {
    const Unit unit = Layer(table, units, columns).unit(row, number, team);
    add_bias(unit, inputs, bias);
    sum += cumulant_of(unit, inputs);
  }
  sum = team_sum(crew, sum);
  if (place_in(crew) == 0) out[row] = out[row] + sum;
}
