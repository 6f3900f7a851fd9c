struct Around {
  size_t pixels[4];
  float t;
};

__device__ inline Around pixels_around(float place, size_t side) {
  place = fminf(fmaxf(place, 0.0f), float(side - 1));
  const size_t before = size_t(place), last = side - 1;
  return {{before > 0 ? before - 1 : 0, before, before + 1 < last ? before + 1 : last,
           before + 2 < last ? before + 2 : last},
          place - float(before)};
}

__device__ inline float between(const float (&four)[4], float t, float sharpening) {
  const float a = four[0], b = four[1], c = four[2], d = four[3];
  const float sum = ((1 - 0.5f * t) * t - 0.5f) * t * a + ((1.5f * t - 2.5f) * t * t + 1) * b +
                    ((2 - 1.5f * t) * t + 0.5f) * t * c + (0.5f * t - 0.5f) * t * t * d;
  const float least = fminf(fminf(a, b), fminf(c, d)), most = fmaxf(fmaxf(a, b), fmaxf(c, d));
  return fminf(fmaxf(sum + sharpening * t * (1 - t) * (sum - (least + most) / 2), least), most);
}

KERNEL(warp, Out<float> out, In<float> images, size_t height, size_t width, size_t channels,
       float std_dev, float sharpening, Key key) {
  const size_t pixel = thread_number();
  if (pixel >= threads) return;
  const size_t row = pixel / (height * width);
  float y = float(pixel / width % height), x = float(pixel % width);
  const float levers[3] = {y - float(height - 1) / 2, x - float(width - 1) / 2,
                           float(height + width) / 4};
  for (uint32_t k = 0; k < 3; k++) {
    y += std_dev * normal_at(key, row, k) * levers[k];
    x += std_dev * normal_at(key, row, 3 + k) * levers[k];
  }
  const Around down = pixels_around(y, height), across = pixels_around(x, width);
  for (size_t channel = 0; channel < channels; channel++) {
    float columns[4], column[4];
    for (int j = 0; j < 4; j++) {
      for (int i = 0; i < 4; i++) {
        const size_t read = (row * height + down.pixels[i]) * width + across.pixels[j];
        column[i] = images[read * channels + channel];
      }
      columns[j] = between(column, down.t, sharpening);
    }
    out[pixel * channels + channel] = between(columns, across.t, sharpening);
  }
}
