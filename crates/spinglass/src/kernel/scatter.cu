// A warp takes a row, and leaves it out if a later one has the same number.
KERNEL(scatter, Out<float> out, In<float> values, In<uint32_t> numbers, size_t rows,
       size_t columns) {
  if (thread_number() >= threads) return;
  const size_t row = thread_number() / WARP, number = numbers[row];
  uint32_t repeats = 0;
  for (size_t later = row + 1 + place_in(WARP); later < threads / WARP; later += WARP) {
    repeats += numbers[later] == number;
  }
  if (team_sum(WARP, repeats) > 0 || number >= rows) return;
  for (size_t j = place_in(WARP); j < columns; j += WARP) {
    out[number * columns + j] = values[row * columns + j];
  }
}
