// How kernel.rs finds a kernel, and hands it its arguments.

#pragma once

#include <cstring>
#include <tuple>

#include "threads.h"

namespace simulator {

// One argument. A pointer's bits are its address on the host.
struct Word {
  uint64_t bits;
  // From a pointer to the end of its buffer or allocation.
  size_t bytes;
  // The addresses that a checked kernel has used through it.
  uintptr_t used_from, used_to;
};

// How a kernel takes a parameter of some type. `KIND` is 'I' or 'O' for our inputs and outputs,
// 'P' for a bare pointer, and otherwise the digit of its size.
template <class T> struct Parameter {
  static constexpr char KIND = '0' + sizeof(T);

  T value;
  Parameter(Word &word) { std::memcpy(&value, &word.bits, sizeof value); }
};

template <class T> struct Parameter<T *> {
  static constexpr char KIND = 'P';

  T *value;
  Parameter(Word &word) : value(reinterpret_cast<T *>(word.bits)) {}
};

enum Source : uint32_t { CANDLE, OWN, OWN_CHECKED };

struct Entry {
  // Only our kernels have their declared parameters as text.
  const char *name, *kinds, *declaration;
  const char *(*run)(const Grid *, Word *);
  Source source;
  const Entry *next;
};

inline const Entry *last_entry;

template <auto kernel, class Signature = decltype(kernel)> struct Listed;

template <auto kernel, class... Types> struct Listed<kernel, void (*)(Types...)> : Entry {
  static constexpr char KINDS[] = {Parameter<Types>::KIND..., 0};

  Listed(const char *name, Source source, const char *declaration = "")
      : Entry{name, KINDS, declaration, launch, source, last_entry} {
    last_entry = this;
  }

  static const char *launch(const Grid *given, Word *words) {
    grid = *given;
    return run_with(words, std::index_sequence_for<Types...>());
  }

  template <size_t... N> static const char *run_with(Word *words, std::index_sequence<N...>) {
    const std::tuple<Parameter<Types>...> parameters(words[N]...);
    return run_grid([&] { kernel(std::get<N>(parameters).value...); });
  }
};

} // namespace simulator
