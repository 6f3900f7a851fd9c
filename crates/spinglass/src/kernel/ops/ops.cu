enum Operation : size_t { COPY, AFFINE, EXP, CLAMP, ADD, SUBTRACT, MULTIPLY, DIVIDE, EQUAL, OR_ELSE };

__device__ inline float apply(Operation operation, float x, float y, float first, float second) {
  switch (operation) {
  case COPY:
    break;
  case AFFINE:
    return x * first + second;
  case EXP:
    return expf(x);
  case CLAMP:
    return x < first ? first : x > second ? second : x;
  case ADD:
    return x + y;
  case SUBTRACT:
    return x - y;
  case MULTIPLY:
    return x * y;
  case DIVIDE:
    return x / y;
  case EQUAL:
    return x == y;
  case OR_ELSE:
    return isnan(x) ? y : x;
  }
  return x;
}

// Each operand comes with its strides along the output's planes, rows and columns.
KERNEL(elementwise, Out<float> out, size_t operation, float first, float second, size_t rows,
       size_t columns, In<float> left, size_t left_plane, size_t left_row, size_t left_column,
       In<float> right, size_t right_plane, size_t right_row, size_t right_column) {
  const size_t i = thread_number();
  if (i >= threads) return;
  const size_t plane = i / columns / rows, row = i / columns % rows, column = i % columns;
  const float x = left[plane * left_plane + row * left_row + column * left_column];
  const float y = right[plane * right_plane + row * right_row + column * right_column];
  out[i] = apply(Operation(operation), x, y, first, second);
}

KERNEL(clear, Out<float> out) {
  if (thread_number() < threads) out[thread_number()] = 0;
}

KERNEL(mark_largest, Out<float> out, In<float> values, size_t columns) {
  if (thread_number() >= threads) return;
  const size_t first = thread_number() * columns;
  size_t largest = first;
  for (size_t i = first; i < first + columns; i++) largest = values[i] > values[largest] ? i : largest;
  for (size_t i = first; i < first + columns; i++) out[i] = i == largest;
}
