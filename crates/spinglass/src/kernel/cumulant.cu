// A warp takes a row, and a block a document.
KERNEL(cumulant, Out<float> out, Out<float> inputs, In<float> bias, In<uint32_t> table,
       size_t units, size_t columns) {
  if (thread_number() >= threads) return;
  const bool is_document = table[0] == COUNTS;
  const size_t team = is_document ? BLOCK : WARP, row = thread_number() / team;
  double sum = 0;
  for (size_t number = is_document ? 0 : threadIdx.x % WARP; number < units; number += WARP) {
    const Unit unit = unit_of(row, number, table, columns);
    add_bias(unit, inputs, bias);
    sum += cumulant_of(unit, inputs);
  }
  if (!is_document) sum = warp_sum(sum);
  if (threadIdx.x % team == 0) out[row] = out[row] + sum;
}
