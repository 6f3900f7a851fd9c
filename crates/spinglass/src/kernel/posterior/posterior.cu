// A thread takes a whole row, whose units must be drawn in turn.
KERNEL(sweep_posterior, Out<float> states, In<float> bias, In<float> from_above,
       In<float> children, In<float> child_bias, Out<float> sent, In<float> weight, size_t units,
       size_t width, float beta, In<uint32_t> streams, Key key, Out<float> fit) {
  const size_t row = thread_number(), first = row * width;
  if (row >= threads) return;
  for (size_t unit = 0, cell = row * units; unit < units; unit++, cell++) {
    double gain = 0;
    for (size_t k = 0; k < width; k++) {
      if (isnan(children[first + k])) continue;
      const float w = weight[unit * width + k];
      const float without = child_bias[k] + sent[first + k] - states[cell] * w;
      gain += children[first + k] * w - (softplus(without + w) - softplus(without));
    }
    const float log_odds = bias[unit] + (from_above ? from_above[cell] : 0) + beta * float(gain);
    const bool on = uniform_at(key, streams ? streams[row] : row, unit) < 1 / (1 + expf(-log_odds));
    const float change = on - states[cell];
    states[cell] = on;
    for (size_t k = 0; change != 0 && k < width; k++) {
      sent[first + k] += change * weight[unit * width + k];
    }
  }
  if (!fit) return;
  double sum = 0;
  for (size_t k = 0; k < width; k++) {
    const float input = child_bias[k] + sent[first + k];
    if (!isnan(children[first + k])) sum += children[first + k] * input - softplus(input);
  }
  fit[row] = sum;
}
