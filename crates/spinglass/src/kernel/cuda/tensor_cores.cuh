// Products on tensor cores.

// Tensor cores would only cut off the low 13 bits, which makes every product too small.
__device__ inline uint32_t to_tf32(float x) {
  return __float_as_uint(x) + (isnan(x) ? 0 : 0x1000);
}

#ifdef __CUDACC__
// A warp adds the product of 16×32 signed bytes by 32×8 to its sums.
//
// Lane 4g + t brings two words of terms for the rows g and g + 8 and for the column g. Its `rows` have
// the first word of each row, and then the second of each. It holds the sums of those two rows, each
// with the columns 2t and 2t + 1.
__device__ inline void add_byte_product(int32_t (&sums)[4], Words rows, uint32_t first_of_column,
                                        uint32_t second_of_column) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows.a), "r"(rows.b), "r"(rows.c), "r"(rows.d), "r"(first_of_column),
        "r"(second_of_column));
#else
  for (uint32_t n = 0; n < 4; n++) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[n % 2 * 2]), "+r"(sums[n % 2 * 2 + 1])
        : "r"(rows[n]), "r"(n < 2 ? first_of_column : second_of_column));
  }
#endif
}

// The same for 16×8 numbers in TF32 by 8×8, where a word is one term. Turing has no such instruction.
__device__ inline void add_tf32_product(float (&sums)[4], Words rows, uint32_t first_of_column,
                                        uint32_t second_of_column) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(rows.a), "r"(rows.b), "r"(rows.c), "r"(rows.d), "r"(first_of_column),
        "r"(second_of_column));
#else
  __trap();
#endif
}
#endif
