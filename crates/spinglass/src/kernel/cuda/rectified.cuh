// A rectified unit. units/kind/rectified.rs explains each step, and has the constants.

constexpr float HALF_LOG_TAU = 0.9189385332046727f;
constexpr int CORRECTIONS = 3;

// These are calls, so that kernels keep their registers for the other kinds of unit.
#define RECTIFIED __device__ __attribute__((noinline)) static float

__device__ inline float overshoot(float size) {
  const float series[] = {0.0035847738f, -0.0040774736f, -0.017185646f, 0.031032378f, 0.03230508f,
                          -0.13796727f,  0.067742373f,   0.40192279f,   -1.1822145f,  1.8048578f};
  const float scale = 1 / (size + 4);
  float sum = 0;
  for (const float term : series) sum = sum * (1 - 8 * scale) + term;
  return sum * scale;
}

__device__ inline float log_scaled_tail(float size) {
  return -HALF_LOG_TAU - logf(size + overshoot(size));
}

__device__ inline float log_tail(float size) { return log_scaled_tail(size) - 0.5f * size * size; }

// Unlike `fmaxf`, it keeps a NaN.
__device__ inline float at_least(float least, float x) { return x < least ? least : x; }

RECTIFIED rectified_cumulant(float x) {
  return x < 0 ? log_scaled_tail(-x) : 0.5f * x * x + log1pf(-expf(log_tail(x)));
}

RECTIFIED rectified_mean(float x) {
  return x < 0 ? overshoot(-x) : x + expf(-HALF_LOG_TAU - 0.5f * x * x) / (1 - expf(log_tail(x)));
}

RECTIFIED rectified_input(float mean) {
  mean = at_least(1e-6f, mean);
  const float square = mean * mean, damping = 1 / (1 + square);
  const float gain = 1 + 1 / square + (1 - square) * damping * damping;
  float x = mean - 1 / mean + mean * damping;
  for (int i = 0; i < CORRECTIONS; i++) x += (mean - rectified_mean(x)) * gain;
  return x;
}

RECTIFIED rectified_slope(float mean) {
  return at_least(0, 1 - mean * (mean - rectified_input(mean)));
}

RECTIFIED rectified_state(float mean, float uniform) {
  const float x = rectified_input(mean), log_beyond = log_tail(fabsf(x));
  const float above = 1 - uniform + uniform * expf(log_beyond);
  const bool is_upper = x >= 0 && above < 0.5f;
  const float target =
      is_upper ? logf(above) : logf(uniform) + (x < 0 ? log_beyond : log1pf(-expf(log_beyond)));
  float size = sqrtf(at_least(0, -2 * (target + logf(2))));
  for (int i = 0; i < CORRECTIONS; i++) size += (log_tail(size) - target) / (size + overshoot(size));
  return at_least(0, is_upper ? x - size : x + size);
}
