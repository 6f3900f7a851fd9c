KERNEL(adamw_update, size_t len, Out<float> values, In<float> gradient, Out<float> first,
       Out<float> second, float first_beta, float second_beta, float rate, float epsilon,
       float shrink) {
  Elements x(values, len), g(gradient, len), m(first, len), v(second, len);
  for (uint32_t n = 0; n < ELEMENTS; n++) {
    m[n] = first_beta * m[n] + (1 - first_beta) * g[n];
    v[n] = second_beta * v[n] + (1 - second_beta) * g[n] * g[n];
    x[n] = shrink * x[n] - rate * m[n] / (sqrtf(v[n]) + epsilon);
  }
  x.store(values, len);
  m.store(first, len);
  v.store(second, len);
}
