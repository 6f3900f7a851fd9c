struct Neighbours {
  size_t before, after;
  float share;
};

__device__ inline Neighbours neighbours_of(float place, size_t side) {
  place = fminf(fmaxf(place, 0.0f), float(side - 1));
  const size_t before = size_t(place);
  return {before, before + 1 < side ? before + 1 : before, place - float(before)};
}

KERNEL(warp, Out<float> out, In<float> images, size_t height, size_t width, size_t channels,
       float spread, Key key) {
  const size_t pixel = thread_number();
  if (pixel >= threads) return;
  const size_t row = pixel / (height * width);
  float y = float(pixel / width % height), x = float(pixel % width);
  const float levers[3] = {y - float(height - 1) / 2, x - float(width - 1) / 2,
                           float(height + width) / 4};
  for (uint32_t k = 0; k < 3; k++) {
    y += spread * normal_at(key, row, k) * levers[k];
    x += spread * normal_at(key, row, 3 + k) * levers[k];
  }
  const Neighbours down = neighbours_of(y, height), across = neighbours_of(x, width);
  for (size_t channel = 0; channel < channels; channel++) {
    const auto along = [&](size_t line) {
      const size_t first = (row * height + line) * width;
      return images[(first + across.before) * channels + channel] * (1 - across.share) +
             images[(first + across.after) * channels + channel] * across.share;
    };
    out[pixel * channels + channel] =
        along(down.before) * (1 - down.share) + along(down.after) * down.share;
  }
}
