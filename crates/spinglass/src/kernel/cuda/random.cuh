// The numbers of random/key.rs, from the same Philox4x32-10 at the same counters.

struct Key {
  uint32_t low, high;
};

enum Purpose : uint32_t { UNIFORM = 0, NORMAL = 1, FOLD = 2 };

__device__ inline Words philox(Words counter, Key key) {
  for (int round = 0; round < 10; round++) {
    const uint64_t first = uint64_t(0xD2511F53) * counter.a;
    const uint64_t second = uint64_t(0xCD9E8D57) * counter.c;
    counter = {uint32_t(second >> 32) ^ counter.b ^ key.low, uint32_t(second),
               uint32_t(first >> 32) ^ counter.d ^ key.high, uint32_t(first)};
    key = {key.low + 0x9E3779B9, key.high + 0xBB67AE85};
  }
  return counter;
}

__device__ inline Key fold(Key key, uint32_t label) {
  const Words words = philox({label, 0, 0, FOLD}, key);
  return {words.a, words.b};
}

__device__ inline float unit_interval(uint32_t word) {
  return (float(word >> 9) + 0.5f) * (1.0f / (1 << 23));
}

__device__ inline float uniform_at(Key key, uint32_t row, uint32_t column) {
  return unit_interval(philox({column / 4, row, 0, UNIFORM}, key)[column % 4]);
}

__device__ inline float normal_at(Key key, uint32_t row, uint32_t column) {
  const Words words = philox({column, row, 0, NORMAL}, key);
  return sqrtf(-2 * logf(unit_interval(words.a))) * cospif(2 * unit_interval(words.b));
}
