// The host's forms of tensor_cores.cuh, which follow the layouts in PTX's manual.

template <class Sum> struct Fragment {
  Sum *sums;
  Words rows;
  uint32_t column[2];
};

// Adds a product of 16 rows by 8 columns, each of which has 8 words of `TERMS` terms.
template <class Sum, uint32_t TERMS, Sum (*term)(uint32_t word, uint32_t n)>
void multiply_fragments(void *const *lanes) {
  Sum left[16][8 * TERMS], right[8 * TERMS][8], product[16][8] = {};
  for (uint32_t lane = 0; lane < simulator::LANES; lane++) {
    const auto &own = *static_cast<Fragment<Sum> *>(lanes[lane]);
    for (uint32_t n = 0; n < TERMS; n++) {
      const uint32_t line = lane / 4, first = lane % 4 * TERMS + n, second = first + 4 * TERMS;
      left[line][first] = term(own.rows.a, n);
      left[line + 8][first] = term(own.rows.b, n);
      left[line][second] = term(own.rows.c, n);
      left[line + 8][second] = term(own.rows.d, n);
      right[first][line] = term(own.column[0], n);
      right[second][line] = term(own.column[1], n);
    }
  }
  for (uint32_t k = 0; k < 8 * TERMS; k++) {
    for (uint32_t i = 0; i < 16; i++) {
      for (uint32_t j = 0; j < 8; j++) product[i][j] += left[i][k] * right[k][j];
    }
  }
  for (uint32_t lane = 0; lane < simulator::LANES; lane++) {
    Sum *sums = static_cast<Fragment<Sum> *>(lanes[lane])->sums;
    for (uint32_t n = 0; n < 4; n++) sums[n] += product[lane / 4 + n / 2 * 8][lane % 4 * 2 + n % 2];
  }
}

inline int32_t byte_of(uint32_t word, uint32_t n) { return int8_t(word >> 8 * n); }
inline float tf32_of(uint32_t word, uint32_t) { return __uint_as_float(word >> 13 << 13); }

inline void add_byte_product(int32_t (&sums)[4], Words rows, uint32_t first, uint32_t second) {
  Fragment<int32_t> own = {sums, rows, {first, second}};
  simulator::meet(&own, multiply_fragments<int32_t, 4, byte_of>);
}

inline void add_tf32_product(float (&sums)[4], Words rows, uint32_t first, uint32_t second) {
  if (!simulator::grid.has_tf32) simulator::fail("this GPU has no instruction for TF32");
  Fragment<float> own = {sums, rows, {first, second}};
  simulator::meet(&own, multiply_fragments<float, 1, tf32_of>);
}
