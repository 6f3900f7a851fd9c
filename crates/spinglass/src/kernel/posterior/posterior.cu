// A block takes a row, whose units must be drawn in turn, and each thread some of the children.
KERNEL(sweep_posterior, Out<float> states, In<float> bias, In<float> from_above,
       In<float> children, In<float> child_bias, Out<float> sent, In<float> weight, size_t units,
       size_t width, float beta, In<uint32_t> streams, Key key, Out<float> fit) {
  const size_t row = blockIdx.x, first = row * width;
  for (size_t unit = 0, cell = row * units; unit < units; unit++, cell++) {
    const float state = states[cell];
    double gain = 0;
    for (size_t k = threadIdx.x; k < width; k += BLOCK) {
      if (isnan(children[first + k])) continue;
      const float w = weight[unit * width + k];
      const float without = child_bias[k] + sent[first + k] - state * w;
      gain += children[first + k] * w - (softplus(without + w) - softplus(without));
    }
    // Every thread gets the same sum, and so makes the same draw.
    gain = block_sum(gain);
    const float log_odds = bias[unit] + (from_above ? from_above[cell] : 0) + beta * float(gain);
    const bool on = uniform_at(key, streams ? streams[row] : row, unit) < 1 / (1 + expf(-log_odds));
    if (on == state) continue;
    if (threadIdx.x == 0) states[cell] = on;
    for (size_t k = threadIdx.x; k < width; k += BLOCK) {
      sent[first + k] += (on - state) * weight[unit * width + k];
    }
  }
  if (!fit) return;
  double sum = 0;
  for (size_t k = threadIdx.x; k < width; k += BLOCK) {
    const float input = child_bias[k] + sent[first + k];
    if (!isnan(children[first + k])) sum += children[first + k] * input - softplus(input);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) fit[row] = sum;
}
