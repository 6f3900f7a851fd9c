struct Taps {
  size_t pixels[4];
  float weights[4];
};

__device__ inline Taps taps_around(float place, size_t side) {
  place = fminf(fmaxf(place, 0.0f), float(side - 1));
  const size_t before = size_t(place), last = side - 1;
  const float t = place - float(before);
  return {{before > 0 ? before - 1 : 0, before, before + 1 < last ? before + 1 : last,
           before + 2 < last ? before + 2 : last},
          {((1 - 0.5f * t) * t - 0.5f) * t, (1.5f * t - 2.5f) * t * t + 1,
           ((2 - 1.5f * t) * t + 0.5f) * t, (0.5f * t - 0.5f) * t * t}};
}

KERNEL(warp, Out<float> out, In<float> images, size_t height, size_t width, size_t channels,
       float spread, float unmoved, float least, float most, Key key) {
  const size_t pixel = thread_number();
  if (pixel >= threads) return;
  const size_t row = pixel / (height * width);
  float y = float(pixel / width % height), x = float(pixel % width);
  const float levers[3] = {y - float(height - 1) / 2, x - float(width - 1) / 2,
                           float(height + width) / 4};
  if (uniform_at(key, row, 0) >= unmoved) {
    for (uint32_t k = 0; k < 3; k++) {
      y += spread * normal_at(key, row, k) * levers[k];
      x += spread * normal_at(key, row, 3 + k) * levers[k];
    }
  }
  const Taps down = taps_around(y, height), across = taps_around(x, width);
  for (size_t channel = 0; channel < channels; channel++) {
    float sum = 0;
    for (int i = 0; i < 4; i++) {
      for (int j = 0; j < 4; j++) {
        const size_t read = (row * height + down.pixels[i]) * width + across.pixels[j];
        sum += down.weights[i] * across.weights[j] * images[read * channels + channel];
      }
    }
    out[pixel * channels + channel] = fminf(fmaxf(sum, least), most);
  }
}
