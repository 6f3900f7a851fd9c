KERNEL(adamw_update, Out<float> values, In<float> gradient, Out<float> first,
       Out<float> second, float first_beta, float second_beta, float rate, float epsilon,
       float shrink) {
  const size_t i = thread_number();
  if (i >= threads) return;
  const float g = gradient[i];
  first[i] = first_beta * first[i] + (1 - first_beta) * g;
  second[i] = second_beta * second[i] + (1 - second_beta) * g * g;
  const float step = rate * first[i] / (sqrtf(second[i]) + epsilon);
  values[i] = shrink * values[i] - step;
}
