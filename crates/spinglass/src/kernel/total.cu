// cuBLAS has no f64 sum of f32 terms, so each thread first adds up a share of them.
KERNEL(partial_sums, Out<double> sums, In<float> values, In<float> times, size_t len) {
  if (thread_number() >= threads) return;
  double sum = 0;
  for (size_t i = thread_number(); i < len; i += threads) {
    sum += double(values[i]) * (times ? times[i] : 1);
  }
  sums[thread_number()] = sum;
}
