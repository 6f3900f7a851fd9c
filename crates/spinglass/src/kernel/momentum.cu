KERNEL(momentum_update, Out<float> values, size_t weights, In<float> gradient,
       Out<float> velocity, float rate, float momentum, float decay) {
  const size_t i = thread_number();
  if (i >= threads) return;
  const float cost = i < weights ? decay * values[i] : 0;
  velocity[i] = momentum * velocity[i] - rate * (gradient[i] + cost);
  values[i] += velocity[i];
}
