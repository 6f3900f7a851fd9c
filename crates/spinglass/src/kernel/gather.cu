template <class T>
__device__ void gather(size_t threads, Out<float> out, In<T> source, size_t rows, size_t columns,
                       In<uint32_t> numbers, In<float> offset, In<float> scale) {
  const size_t i = thread_number();
  if (i >= threads) return;
  const size_t row = numbers[i / columns], column = i % columns;
  // To refuse a number past the end, the host would have to wait for the device.
  const float value = row < rows ? source[row * columns + column] : NAN;
  out[i] = scale ? (value - offset[column]) / scale[column] : value;
}

KERNEL(gather_u8, Out<float> out, In<uint8_t> source, size_t rows, size_t columns,
       In<uint32_t> numbers, In<float> offset, In<float> scale) {
  gather<uint8_t>(threads, out, source, rows, columns, numbers, offset, scale);
}

KERNEL(gather_f32, Out<float> out, In<float> source, size_t rows, size_t columns,
       In<uint32_t> numbers, In<float> offset, In<float> scale) {
  gather<float>(threads, out, source, rows, columns, numbers, offset, scale);
}
