// A warp takes a column. cuBLAS would do, but a graph could not change its `scale`.
KERNEL(column_sums, Out<float> out, float keep, float scale, In<float> values, size_t rows,
       size_t row_stride, size_t column_stride) {
  if (thread_number() >= threads) return;
  const size_t column = thread_number() / WARP;
  float sum = 0;
  for (size_t row = place_in(WARP); row < rows; row += WARP) {
    sum += values[row * row_stride + column * column_stride];
  }
  sum = team_sum(WARP, sum);
  if (place_in(WARP) == 0) out[column] = scale * sum + (keep == 0 ? 0 : keep * out[column]);
}
