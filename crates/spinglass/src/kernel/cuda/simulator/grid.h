// Runs a kernel on the host, one thread after another, and stops it at its first fault.

#include <cstring>
#include <deque>
#include <tuple>
#include <type_traits>
#include <vector>

#define __device__

static thread_local struct {
  uint32_t x;
} blockIdx, blockDim, threadIdx;

inline size_t thread_number();

struct Fault {
  const char *message;
};

// One parameter, as simulator/grid.rs passes it. A buffer's bits are its address.
struct Word {
  uint64_t bits;
  size_t len;
};

const size_t NOBODY = SIZE_MAX;

// For each output, the thread that has touched each element.
using Owners = std::deque<std::vector<size_t>>;

template <class T> struct Buffer {
  T *elements;
  size_t len;
  size_t *owners;

  explicit operator bool() const { return elements; }

  T &operator[](size_t i) const {
    if (i >= len) throw Fault{"an index is past the end of its buffer"};
    if (owners) {
      if (owners[i] == NOBODY) owners[i] = thread_number();
      if (owners[i] != thread_number()) throw Fault{"two threads race for one output"};
    }
    return elements[i];
  }
};

template <class T> using In = Buffer<const T>;
template <class T> using Out = Buffer<T>;

// Like the driver, this takes as many bytes as the kernel's own type has.
template <class T> void unpack(T &value, Word word, Owners &) {
  std::memcpy(&value, &word.bits, sizeof value);
}

template <class T> void unpack(Buffer<T> &buffer, Word word, Owners &owners) {
  size_t *own = std::is_const_v<T> ? nullptr : owners.emplace_back(word.len, NOBODY).data();
  buffer = {reinterpret_cast<T *>(word.bits), word.len, own};
}

// Returns the fault's message, or null.
template <class... Types>
const char *run_grid(void (*kernel)(Types...), uint32_t blocks, uint32_t size, const Word *words) {
  Owners owners;
  std::tuple<Types...> arguments;
  std::apply([&](auto &...each) { (unpack(each, *words++, owners), ...); }, arguments);
  blockDim.x = size;
  try {
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
      for (threadIdx.x = 0; threadIdx.x < size; threadIdx.x++) std::apply(kernel, arguments);
    }
  } catch (Fault fault) {
    return fault.message;
  }
  return nullptr;
}

#define KERNEL(name, ...)                                                                    \
  static void name(size_t threads, __VA_ARGS__);                                             \
  extern "C" const char *parameters_of_##name() { return "size_t threads, " #__VA_ARGS__; }  \
  extern "C" const char *run_##name(uint32_t blocks, uint32_t size, const Word *words) {     \
    return run_grid(name, blocks, size, words);                                              \
  }                                                                                          \
  static void name(size_t threads, __VA_ARGS__)
