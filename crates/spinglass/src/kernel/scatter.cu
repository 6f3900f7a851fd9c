// A thread takes a column, so that rows with one number cannot race.
KERNEL(scatter, Out<float> out, In<float> values, In<uint32_t> numbers, size_t rows, size_t len) {
  const size_t column = thread_number();
  for (size_t i = 0; column < threads && i < len; i++) {
    if (numbers[i] < rows) out[numbers[i] * threads + column] = values[i * threads + column];
  }
}
