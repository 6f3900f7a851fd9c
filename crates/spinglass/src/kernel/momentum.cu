KERNEL(momentum_update, size_t len, Out<float> values, In<float> gradient, Out<float> velocity,
       float rate, float momentum, float decay) {
  Elements x(values, len), g(gradient, len), v(velocity, len);
  for (uint32_t n = 0; n < ELEMENTS; n++) {
    v[n] = momentum * v[n] - rate * (g[n] + decay * x[n]);
    x[n] += v[n];
  }
  x.store(values, len);
  v.store(velocity, len);
}
