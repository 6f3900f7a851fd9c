// What `Sweeps::heat` passes: the temperature, the clamped values and the random numbers of a draw.
struct Heat {
  In<float> base, known, ladder;
  In<uint32_t> streams;
  // The stride is 0 if all the chains have one base.
  uint32_t base_stride, clamped;
  float beta;
  Key key;

  __device__ Heat(In<float> base, size_t base_stride, In<float> known, size_t clamped, float beta,
                  In<float> ladder, In<uint32_t> streams, Key key)
      : base(base), known(known), ladder(ladder), streams(streams), base_stride(base_stride),
        clamped(clamped), beta(beta), key(key) {}

  __device__ Heat later(float more_beta, uint32_t label) const {
    return {base, base_stride, known, clamped, beta + more_beta, ladder, streams, fold(key, label)};
  }

  // An RBM's hidden layer has no base and no clamp.
  __device__ Heat of_hidden_layer() const { return {{}, 0, {}, 0, beta, ladder, streams, key}; }

  __device__ bool holds(Unit unit) const {
    return unit.column < clamped && !isnan(known[size_t(unit.row) * clamped + unit.column]);
  }

  __device__ uint32_t stream(uint32_t chain) const { return streams ? streams[chain] : chain; }

  __device__ float base_at(size_t chain, uint32_t column) const {
    return base ? base[chain * base_stride + column] : 0;
  }

  // A column's input in the model, as this chain's temperature leaves it.
  __device__ float tempered(uint32_t chain, uint32_t column, float input) const {
    const float pull = ladder ? beta * ladder[chain] : beta, start = base_at(chain, column);
    return start + pull * (input - start);
  }

  // Writes a unit's new states, where `input` gives the input of each of its columns.
  template <class Input> __device__ void draw_into(Unit unit, Cells states, Input input) const {
    FOR_COLUMNS(j, unit) states[unit.cell + j] = tempered(unit.row, unit.column + j, input(j));
    take_means(unit, states);
    draw(unit, states, key, stream(unit.row));
  }
};

KERNEL(clamp_known, Out<float> states, In<float> known, size_t columns, size_t clamped) {
  const size_t i = thread_number();
  if (i < threads && !isnan(known[i])) states[i / clamped * columns + i % clamped] = known[i];
}
