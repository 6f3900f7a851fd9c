// The host's forms of what kernel.cuh gives a kernel. They check each index, and notice when two
// threads use an element in no fixed order.

#include <algorithm>
#include <memory>

#include "entry.h"

namespace simulator {

// When an element was last read or written, and by which thread of the block.
struct Use {
  static const uint64_t SEVERAL = 0xFFFF;
  uint64_t phase : 48, thread : 16;

  bool in_earlier_block() const { return phase != 0 && phase < first_phase_of_block; }
  bool by_another_thread() const { return phase == simulator::phase && thread != threadIdx.x; }
};

struct History {
  Use read, written;

  // Each block has its own shared memory, but the same outputs.
  static void check(Use use, bool is_shared) {
    if (use.by_another_thread()) fail("two threads race, with no barrier between them");
    if (!is_shared && use.in_earlier_block()) fail("two blocks race for one output");
  }

  void note_read(bool is_shared) {
    check(written, is_shared);
    if (is_shared && written.phase < first_phase_of_block) {
      fail("a thread races ahead, and reads shared memory that none has written");
    }
    if (is_shared || !read.in_earlier_block()) {
      read = {phase, read.by_another_thread() ? Use::SEVERAL : threadIdx.x};
    }
  }

  void note_write(bool is_shared) {
    check(read, is_shared);
    check(written, is_shared);
    written = {phase, threadIdx.x};
  }
};

// An element that threads may write.
template <class T> struct Cell {
  T &value;
  History &history;
  bool is_shared;

  operator T() const {
    history.note_read(is_shared);
    return value;
  }

  void operator=(T next) const {
    history.note_write(is_shared);
    value = next;
  }

  void operator=(const Cell &other) const { *this = T(other); }
  void operator+=(T term) const { *this = T(*this) + term; }
  void operator-=(T term) const { *this = T(*this) - term; }
};

inline size_t within(size_t index, size_t len) {
  if (index >= len) fail("an index is past the end of its buffer");
  return index;
}

inline void note_use(Word &word, const void *element, size_t bytes) {
  const uintptr_t address = uintptr_t(element);
  if (address % bytes != 0) fail("a load or store is out of line");
  word.used_from = std::min(word.used_from, address);
  word.used_to = std::max(word.used_to, address + bytes);
}

} // namespace simulator

template <class T> struct In {
  const T *elements;
  size_t len;
  simulator::Word *word;

  explicit operator bool() const { return elements; }
  In operator+(size_t start) const { return {elements + start, len - std::min(start, len), word}; }

  T operator[](size_t i) const {
    note_use(*word, elements + simulator::within(i, len), sizeof(T));
    return elements[i];
  }
};

template <class T> struct Out {
  T *elements;
  size_t len;
  // Shared memory has none.
  simulator::Word *word;
  simulator::History *histories;
  bool is_shared = false;

  explicit operator bool() const { return elements; }

  simulator::Cell<T> operator[](size_t i) const {
    simulator::within(i, len);
    if (word) note_use(*word, elements + i, sizeof(T));
    return {elements[i], histories[i], is_shared};
  }

  Out operator+(size_t start) const {
    simulator::within(start, len + 1);
    return {elements + start, len - start, word, histories + start, is_shared};
  }
};

using Cells = Out<float>;

namespace simulator {

template <class T> struct Parameter<In<T>> {
  static constexpr char KIND = 'I';

  In<T> value;
  Parameter(Word &word)
      : value{reinterpret_cast<const T *>(word.bits), word.bytes / sizeof(T), &word} {}
};

template <class T> struct Parameter<Out<T>> {
  static constexpr char KIND = 'O';

  // From `calloc`, which costs nothing for the pages that a launch leaves alone.
  std::unique_ptr<History, void (*)(void *)> histories = {nullptr, free};
  Out<T> value;

  Parameter(Word &word) {
    const size_t len = word.bytes / sizeof(T);
    histories.reset(static_cast<History *>(calloc(len, sizeof(History))));
    value = {reinterpret_cast<T *>(word.bits), len, &word, histories.get()};
  }
};

template <class T, size_t LEN> struct Shared {
  T elements[LEN];
  History histories[LEN];

  Out<T> first(size_t len) {
    return {elements, within(len, LEN + 1), nullptr, histories, true};
  }

  Cell<T> operator[](size_t i) { return first(LEN)[i]; }
};

inline Shared<float, MOST_ROOM> room;

} // namespace simulator

#define SHARED(type, name, len) static simulator::Shared<type, len> name

template <class Body> void with_own_room(Out<float> spill, size_t len, Body body) {
  using namespace simulator;
  Cells own = spill ? spill + blockIdx.x * len : room.first(grid.room_bytes / sizeof(float));
  own.is_shared = true;
  own.len = within(len, own.len + 1);
  body(own);
}

template <class Four> Four load_four(In<float> numbers) {
  return In<Four>{reinterpret_cast<const Four *>(numbers.elements), numbers.len / 4, numbers.word}[0];
}
