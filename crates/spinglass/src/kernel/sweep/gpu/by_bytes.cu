// As by_bytes.rs has them. A matrix of bytes is stored in slices of SLICE terms, and within a slice
// in the order in which a warp's lanes load it.
constexpr uint32_t SLICE = 64, TILE = 32, DIGITS = 3;

// Where the digits of four weights of a column lie, counted in words.
__device__ inline size_t word_of_digits(size_t line, size_t term, size_t lines) {
  return (term / SLICE * lines + line) * (SLICE / 4) + term % SLICE / 4;
}

// The same for four states of a chain. Sixteen chains are interleaved, as `add_byte_product` takes them.
__device__ inline size_t word_of_states(uint32_t chain, uint32_t term, size_t lines) {
  const uint32_t word = term % SLICE / 4, lane = chain % 8 * 4 + word / 4;
  const size_t load = (term / SLICE * lines + chain) / 16 * 2 + word / 2 % 2;
  return (load * WARP + lane) * 4 + word % 2 * 2 + chain / 8 % 2;
}

__device__ inline uint32_t as_bytes(const float (&states)[4]) {
  uint32_t word = 0;
  for (uint32_t n = 0; n < 4; n++)
    word |= (states[n] > 0 ? 1u : states[n] < 0 ? 0xFFu : 0u) << 8 * n;
  return word;
}

// A thread takes four columns of a chain.
KERNEL(pack_states, Out<uint32_t> bytes, In<float> states, size_t chains, size_t columns) {
  if (thread_number() >= threads) return;
  const size_t words = threads / chains, chain = thread_number() / words;
  const size_t first = thread_number() % words * 4;
  float own[4];
  for (uint32_t n = 0; n < 4; n++)
    own[n] = first + n < columns ? states[chain * columns + first + n] : 0;
  bytes[word_of_states(chain, first, in_whole(chains, TILE))] = as_bytes(own);
}

// A warp writes one column's weights as whole numbers, with a line for each of their signed digits
// in base 256. Their scale is a power of two.
KERNEL(pack_weights, Out<uint32_t> digits, Out<float> scales, In<float> weight, size_t columns,
       size_t terms, size_t column_stride, size_t term_stride) {
  if (thread_number() >= threads) return;
  const size_t column = thread_number() / WARP, lines = threads / WARP;
  const auto at = [&](size_t term) {
    return column < columns && term < terms ? weight[column * column_stride + term * term_stride]
                                            : 0;
  };
  float largest = 1e-20f;
  for (size_t term = place_in(WARP); term < terms; term += WARP) {
    largest = fmaxf(largest, fabsf(at(term)));
  }
  const float scale = ldexpf(1, ilogbf(team_max(WARP, largest)) + 3 - 8 * int(DIGITS));
  if (place_in(WARP) == 0) scales[column] = scale;
  for (size_t first = 4 * place_in(WARP); first < in_whole(terms, SLICE); first += 4 * WARP) {
    uint32_t words[DIGITS] = {};
    for (uint32_t n = 0; n < 4; n++) {
      int32_t rest = rintf(at(first + n) / scale);
      for (uint32_t &word : words) {
        word |= uint32_t(uint8_t(rest)) << 8 * n;
        rest = (rest + 128) >> 8;
      }
    }
    for (uint32_t digit = 0; digit < DIGITS; digit++) {
      digits[word_of_digits(digit * lines + column, first, DIGITS * lines)] = words[digit];
    }
  }
}

// A warp multiplies out TILE chains by half as many columns, and draws them. Each thread ends with
// four adjacent columns of four chains, which is what one call of Philox serves.
BOUNDED_KERNEL(BLOCK, 2, draw_by_bytes, Out<uint32_t> bytes, Out<float> states, In<Words> others,
               In<Words> digits, In<float> scales, size_t chains, size_t terms, In<float> bias,
               In<uint32_t> table, size_t columns, In<float> base, size_t base_stride,
               In<float> known, size_t clamped, float beta, In<float> ladder, In<uint32_t> streams,
               Key key) {
  if (thread_number() >= threads) return;
  const uint32_t chain_lines = in_whole(chains, TILE), column_lines = in_whole(columns, TILE);
  const uint32_t warp = thread_number() / WARP, tiles = chain_lines / TILE;
  const uint32_t group = place_in(WARP) / 4, member = place_in(4);
  const uint32_t first_chain = warp / 2 % tiles * TILE + group;
  const uint32_t first_column = warp / 2 / tiles * TILE + warp % 2 * TILE / 2;
  const uint32_t line = first_column + group / 2 * 4 + group % 2;

  In<Words> left = others + (4 * (first_chain - group) + place_in(WARP));
  In<Words> right = digits + (4 * line + member);
  int32_t sums[2][2][DIGITS][4] = {};
#pragma unroll 1
  for (uint32_t term = 0; term < terms; term += SLICE, left = left + 4 * chain_lines) {
    // All are asked for before any is used, since they take hundreds of cycles to arrive.
    Words of_chains[2][2], of_columns[2][DIGITS];
    for (uint32_t n = 0; n < 4; n++) of_chains[n / 2][n % 2] = left[n * WARP];
    for (uint32_t digit = 0; digit < DIGITS; digit++, right = right + 4 * column_lines) {
      for (uint32_t pair = 0; pair < 2; pair++) of_columns[pair][digit] = right[4 * (2 * pair)];
    }
    for (uint32_t n = 0; n < 8 * DIGITS; n++) {
      const uint32_t half = n % 2, pair = n / 2 % 2, digit = n / 4 % DIGITS, part = n / 4 / DIGITS;
      const Words column = of_columns[pair][digit];
      add_byte_product(sums[half][pair][digit], of_chains[half][part], column[2 * part],
                       column[2 * part + 1]);
    }
  }

  // What is drawn past the last chain or column is never used, or meets weights of zero.
  const Heat heat(base, base_stride, known, clamped, beta, ladder, streams, key);
  const uint32_t own = first_column + 4 * member;
  float drawn[4][4];
#pragma unroll
  for (uint32_t n = 0; n < 4; n++) {
    const uint32_t chain = min(first_chain + 8 * n, uint32_t(chains) - 1);
    const Words noise = philox({own / 4, heat.stream(chain), 0, UNIFORM}, key);
#pragma unroll
    for (uint32_t k = 0; k < 4; k++) {
      const uint32_t column = min(own + k, uint32_t(columns) - 1);
      float sum = 0;
      for (uint32_t digit = DIGITS; digit-- > 0;) {
        sum = 256 * sum + sums[n / 2][k / 2][digit][n % 2 * 2 + k % 2];
      }
      const float input = heat.tempered(chain, column, bias[column] + scales[column] * sum);
      drawn[n][k] = draw_binary(Kind(table[4 * column]), input, unit_interval(noise[k]));
    }
  }
#pragma unroll
  for (uint32_t n = 0; n < 4; n++) {
    const uint32_t chain = first_chain + 8 * n;
    bytes[word_of_states(chain, own, chain_lines)] = as_bytes(drawn[n]);
    for (uint32_t k = 0; states && k < 4; k++) {
      if (chain < chains && own + k < columns) states[chain * columns + own + k] = drawn[n][k];
    }
  }
}
