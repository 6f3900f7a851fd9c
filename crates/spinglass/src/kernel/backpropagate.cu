KERNEL(backpropagate, Out<float> deltas, In<float> outputs, In<float> centre, size_t columns) {
  const size_t i = thread_number();
  if (i >= threads) return;
  const float mean = outputs[i] + centre[i % columns];
  deltas[i] = deltas[i] * mean * (1 - mean);
}
