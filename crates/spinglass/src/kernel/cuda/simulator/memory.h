// Buffers that check each index, and notice when two threads use an element in no fixed order.

// When an element was last read or written, and by which thread of the block.
struct Use {
  static const uint64_t SEVERAL = 0xFFFF;
  uint64_t phase : 48, thread : 16;

  bool in_earlier_block() const { return phase != 0 && phase < block.first_phase; }
  bool by_another_thread() const { return phase == block.phase && thread != threadIdx.x; }
};

struct History {
  Use read, written;
};

// An element that threads may write. Each block has its own shared memory, but the same outputs.
template <class T> struct Cell {
  T &value;
  History &history;
  bool is_shared;

  void check(Use use) const {
    if (use.by_another_thread()) fail("two threads race, with no barrier between them");
    if (!is_shared && use.in_earlier_block()) fail("two blocks race for one output");
  }

  operator T() const {
    check(history.written);
    if (is_shared && history.written.phase < block.first_phase) {
      fail("a thread races ahead, and reads shared memory that none has written");
    }
    if (is_shared || !history.read.in_earlier_block()) {
      history.read = {block.phase, history.read.by_another_thread() ? Use::SEVERAL : threadIdx.x};
    }
    return value;
  }

  void operator=(T next) const {
    check(history.read);
    check(history.written);
    history.written = {block.phase, threadIdx.x};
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

template <class T> struct In {
  const T *elements;
  size_t len;

  explicit operator bool() const { return elements; }
  T operator[](size_t i) const { return elements[within(i, len)]; }
  In operator+(size_t start) const { return {elements + start, len - min(start, len)}; }
};

template <class T> struct Out {
  T *elements;
  size_t len;
  History *histories;
  bool is_shared = false;

  explicit operator bool() const { return elements; }
  Cell<T> operator[](size_t i) const { return {elements[within(i, len)], histories[i], is_shared}; }

  Out operator+(size_t start) const {
    return {elements + within(start, len + 1), len - start, histories + start, is_shared};
  }
};

using Cells = Out<float>;

template <class T, size_t LEN> struct Shared {
  T elements[LEN];
  History histories[LEN];

  Cell<T> operator[](size_t i) { return {elements[within(i, LEN)], histories[i], true}; }
};

#define SHARED(type, name, len) static thread_local Shared<type, len> name

template <class Body> void with_own_room(Out<float> spill, size_t len, Body body) {
  // As `room_bytes` in mod.rs has it.
  const size_t MOST = 1024;
  SHARED(float, room, MOST);
  Cells own = spill ? spill + blockIdx.x * len : Cells{room.elements, MOST, room.histories};
  own.is_shared = true;
  own.len = within(len, own.len + 1);
  body(own);
}
