// As posterior/mod.rs has it. A row's children are padded to a multiple of this many for each lane.
constexpr uint32_t CHILDREN_AT_ONCE = 4;

// The children of one row. A child's loss is the softplus of its input, negated if it is on.
struct Children {
  // The sign is 0 for a child that is not known, whose signed input is −∞.
  Cells signed_inputs, signs;
  uint32_t width;

  // Their whole loss if a unit with this row of weights changed by `step`. A warp works it out.
  __device__ double loss_after(float step, In<float> weight, size_t row) const {
    // A lane asks for this many weights before it uses any. Their factors are at most 2, and so
    // have a finite product, which needs only one logarithm.
    constexpr uint32_t TERMS = 32;
    double loss = 0;
    for (uint32_t start = 0; start < width; start += TERMS * WARP) {
      const uint32_t first = start + place_in(WARP);
      const In<float> own_weights = weight + (row * width + first);
      const Cells own_inputs = signed_inputs + first, own_signs = signs + first;
      const int32_t left = width - first;
      float weights[TERMS], linear = 0, product = 1;
      for (uint32_t n = 0; n < TERMS; n++)
        weights[n] = int32_t(n * WARP) < left ? own_weights[n * WARP] : 0;
#pragma unroll
      for (uint32_t n = 0; n < TERMS; n++) {
        if (n % CHILDREN_AT_ONCE == 0 && start + n * WARP >= width) break;
        const float x = own_inputs[n * WARP] + own_signs[n * WARP] * step * weights[n];
        linear += fmaxf(x, 0.0f);
        product += product * __expf(-fabsf(x));
      }
      loss += double(linear) + logf(product);
    }
    return team_sum(WARP, loss);
  }
};

// A block takes a row, whose units must be drawn in turn. Few of them flip, so each warp tries one
// of the next, and all start again after the first that does.
BOUNDED_KERNEL(BLOCK, 3, sweep_posterior, Out<float> states, In<float> bias, In<float> from_above,
               In<float> children, In<float> child_bias, In<float> sent, In<float> weight,
               size_t units, size_t width, float beta, In<uint32_t> streams, Key key,
               Out<float> fit, Out<float> spill, size_t room_len) {
  SHARED(double, losses, BLOCK / WARP);
  SHARED(float, steps, BLOCK / WARP);
  with_own_room(spill, room_len, [&](Cells room) {
    const size_t row = blockIdx.x, padded = in_whole(width, CHILDREN_AT_ONCE * WARP);
    const Children own = {room, room + padded, uint32_t(width)};
    for (uint32_t k = threadIdx.x; k < padded; k += blockDim.x) {
      const float child = k < width ? children[row * width + k] : NAN;
      const float sign = isnan(child) ? 0 : 1 - 2 * child;
      own.signs[k] = sign;
      own.signed_inputs[k] = sign == 0 ? -INFINITY : sign * (child_bias[k] + sent[row * width + k]);
    }
    // What the children must add to a unit's log-odds for it to be drawn on, and how it would flip.
    const Cells thresholds = room + 2 * padded, flips = thresholds + units;
    for (uint32_t unit = threadIdx.x; unit < units; unit += blockDim.x) {
      const float uniform = uniform_at(key, streams ? streams[row] : row, unit);
      const float above = from_above ? from_above[row * units + unit] : 0;
      thresholds[unit] = logf(uniform / (1 - uniform)) - bias[unit] - above;
      flips[unit] = 1 - 2 * states[row * units + unit];
    }
    __syncthreads();

    const uint32_t warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    double loss = own.loss_after(0, weight, 0);
    for (uint32_t next = 0; next < units;) {
      float step = 0;
      if (const uint32_t unit = next + warp; unit < units) {
        const float flip = flips[unit];
        const double flipped = own.loss_after(flip, weight, unit);
        const bool is_on = thresholds[unit] < beta * flip * float(loss - flipped);
        step = is_on == (flip > 0) ? flip : 0;
        if (place_in(WARP) == 0) losses[warp] = flipped;
      }
      if (place_in(WARP) == 0) steps[warp] = step;
      __syncthreads();
      uint32_t first = 0;
      while (first < warps && steps[first] == 0) first++;
      next += first;
      if (first < warps) {
        step = steps[first];
        loss = losses[first];
#pragma unroll 4
        for (uint32_t k = threadIdx.x; k < own.width; k += blockDim.x) {
          own.signed_inputs[k] += own.signs[k] * step * weight[next * width + k];
        }
        if (threadIdx.x == 0) states[row * units + next] = step > 0;
        next++;
      }
      __syncthreads();
    }
    if (fit && threadIdx.x == 0) fit[row] = -loss;
  });
}
