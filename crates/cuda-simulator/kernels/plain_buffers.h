// The same as checked_buffers.h, but several times as fast, since nothing is checked.

#include "entry.h"

template <class T> using In = const T *;
template <class T> using Out = T *;
using Cells = float *;

#define SHARED(type, name, len) static type name[len]

template <class Body> void with_own_room(Out<float> spill, size_t len, Body body) {
  SHARED(float, room, simulator::MOST_ROOM);
  body(spill ? spill + blockIdx.x * len : room);
}

template <class Four> Four load_four(In<float> numbers) {
  Four four;
  std::memcpy(&four, numbers, sizeof four);
  return four;
}
