KERNEL(momentum_update, Out<float> values, In<float> gradient,
       Out<float> velocity, float rate, float momentum, float decay) {
  const size_t i = thread_number();
  if (i >= threads) return;
  velocity[i] = momentum * velocity[i] - rate * (gradient[i] + decay * values[i]);
  values[i] += velocity[i];
}
