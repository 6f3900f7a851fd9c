KERNEL(centre, Out<float> out, In<float> values, In<float> centre, size_t columns) {
  const size_t i = thread_number();
  if (i >= threads) return;
  out[i] = values[i] - centre[i % columns];
}
