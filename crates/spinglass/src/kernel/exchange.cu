KERNEL(exchange, Out<float> states, In<float> scores, size_t columns, float scale,
       In<uint32_t> streams, Key key) {
  const size_t i = thread_number(), pair = i / columns, pairs = threads / columns;
  if (i >= threads) return;
  const float odds = expf(scale * (scores[pairs + pair] - scores[pair]));
  if (!(uniform_at(key, streams ? streams[pair] : pair, 0) < odds)) return;
  const float first = states[i];
  states[i] = states[threads + i];
  states[threads + i] = first;
}
