KERNEL(combine, Out<float> out, float keep, float scale, In<float> values) {
  const size_t i = thread_number();
  if (i >= threads) return;
  out[i] = scale * values[i] + (keep == 0 ? 0 : keep * out[i]);
}
