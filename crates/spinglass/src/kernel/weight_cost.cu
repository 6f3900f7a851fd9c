KERNEL(weight_cost, Out<float> gradient, In<float> weights, float squared, float slope,
       float knee) {
  const size_t i = thread_number();
  if (i >= threads) return;
  gradient[i] += squared * weights[i] + slope * fminf(fmaxf(weights[i], -knee), knee);
}
