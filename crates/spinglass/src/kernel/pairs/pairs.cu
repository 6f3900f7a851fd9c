// For each column, `starts` has its first partner and the place of that pair.
__device__ inline bool are_paired(In<uint32_t> starts, size_t column, size_t later) {
  return later >= starts[2 * column];
}

__device__ inline size_t place_of_pair(In<uint32_t> starts, size_t column, size_t later) {
  return starts[2 * column + 1] + (later - starts[2 * column]);
}

// In these two kernels, a thread takes a cell of the matrix.
KERNEL(fold_pairs, Out<float> out, In<float> matrix, In<uint32_t> starts, size_t columns) {
  const size_t cell = thread_number(), i = cell / columns, j = cell % columns;
  if (cell >= threads || !are_paired(starts, i, j)) return;
  out[place_of_pair(starts, i, j)] = matrix[cell] + matrix[j * columns + i];
}

KERNEL(unfold_pairs, Out<float> matrix, In<float> values, In<uint32_t> starts, size_t columns) {
  const size_t cell = thread_number(), row = cell / columns, column = cell % columns;
  const size_t i = row < column ? row : column, j = row + column - i;
  if (cell < threads && are_paired(starts, i, j)) matrix[cell] = values[place_of_pair(starts, i, j)];
}

// A team takes the block of couplings between two units. With `rows` of 0, the prior is a plain ridge.
KERNEL(penalise, Out<float> gradient, Out<float> curvatures, In<float> couplings,
       In<float> variances, In<uint32_t> starts, In<uint32_t> table, size_t units, size_t team,
       float cost, float rows, float kappa_for_each_coupling, float l1_cost, float knee) {
  const size_t pair = thread_number() / team;
  if (thread_number() >= threads || pair / units >= pair % units) return;
  const Layer layer(table, units, 0);
  const Unit first = layer.unit(0, pair / units, team), second = layer.unit(0, pair % units, team);
  const auto for_each_coupling = [&](auto visit) {
    for (size_t n = place_in(team); n < size_t(first.width) * second.width; n += team) {
      const size_t i = first.column + n / second.width, j = second.column + n % second.width;
      visit(place_of_pair(starts, i, j), variances[i] * variances[j]);
    }
  };
  float square = 0;
  for_each_coupling([&](size_t place, float) { square += couplings[place] * couplings[place]; });
  square = team_sum(team, square);
  const float free = float(max(first.width, 2u) - 1) * (max(second.width, 2u) - 1);
  const float kappa = 0.5f * (1 + kappa_for_each_coupling * (free - 1));
  const float of_block = cost / (1 + square * cost * rows / (2 * kappa));
  for_each_coupling([&](size_t place, float product) {
    const float ridge = of_block + l1_cost / fmaxf(fabsf(couplings[place]), knee);
    gradient[place] += 2 * ridge * couplings[place];
    curvatures[place] = 2 * (product + ridge);
  });
}
