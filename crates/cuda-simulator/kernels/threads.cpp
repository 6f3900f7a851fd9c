// Each thread is a coroutine. A warp runs through its meetings to a barrier, and then the next warp does.

#include "threads.h"

#include <ucontext.h>

#include <memory>

namespace simulator {
namespace {

constexpr uint32_t LARGEST_BLOCK = 1024;

// Why a thread has stopped. Any other number is that of a barrier.
enum : int { ENDED = -1, MEETING = -2 };

// The compiler's own jumps save three registers, and are several times as fast as the C library's.
using Point = void *[5];

struct Thread {
  Point start, paused;
  int stop;
  Join join;
};

Point scheduler;
Thread threads[LARGEST_BLOCK];
void *brought[LANES];
// How many threads of the block have begun.
uint32_t started;
std::function<void()> body;
const char *fault;

// `noipa` keeps callers from assuming that any register or variable is the same afterwards.
[[noreturn, gnu::noipa]] void resume(Point to) { __builtin_longjmp(to, 1); }

[[gnu::noipa]] void jump(Point from, Point to) {
  if (!__builtin_setjmp(from)) resume(to);
}

// Notes where this thread has stopped, and moves `threadIdx` on. Returns where to go on from.
void **pass_turn(int stop) {
  const uint32_t own = threadIdx.x, first = own / LANES * LANES;
  const bool ends_block = own + 1 == blockDim.x, ends_warp = ends_block || own + 1 == first + LANES;
  threads[own].stop = stop;
  if (stop != threads[first].stop || (stop == MEETING && threads[own].join != threads[first].join)) {
    fail("only some lanes of a warp reach a barrier or a shuffle");
  }
  if (ends_warp && stop == MEETING) {
    if (own + 1 != first + LANES) fail("a shuffle must take one whole warp");
    threads[own].join(brought);
    return threads[threadIdx.x = first].paused;
  }
  if (ends_warp && stop != threads[0].stop) fail("only some warps of a block reach a barrier");
  if (ends_block) {
    phase++;
    return stop == ENDED ? scheduler : threads[threadIdx.x = 0].paused;
  }
  if (++threadIdx.x < started) return threads[threadIdx.x].paused;
  return threads[started++].start;
}

void pause_at(int stop) {
  Thread &own = threads[threadIdx.x];
  jump(own.paused, pass_turn(stop));
}

// It never returns, so `start` can be jumped to again for each block.
void thread_main() {
  if (!__builtin_setjmp(threads[threadIdx.x].start)) resume(scheduler);
  for (;;) {
    body();
    void **next = pass_turn(ENDED);
    // A thread that has not begun takes over this stack, so a kernel with no barrier is a plain loop.
    if (next != threads[threadIdx.x].start) resume(next);
  }
}

[[gnu::noipa]] void create_thread(char *stack, size_t bytes) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = bytes;
  context.uc_link = nullptr;
  makecontext(&context, thread_main, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

void create_threads() {
  // Not a power of two, or all the stacks would compete for the same lines of the cache.
  const size_t STACK = 33 * 1024 + 576;
  static std::unique_ptr<char[]> stacks;
  if (stacks) return;
  stacks.reset(new char[LARGEST_BLOCK * STACK]);
  for (threadIdx.x = 0; threadIdx.x < LARGEST_BLOCK; threadIdx.x++) {
    create_thread(&stacks[threadIdx.x * STACK], STACK);
  }
}

} // namespace

const char *run_grid(std::function<void()> kernel) {
  create_threads();
  body = std::move(kernel);
  fault = nullptr;
  gridDim.x = grid.blocks;
  blockDim.x = grid.block_size;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x && !fault; blockIdx.x++) {
    first_phase_of_block = ++phase;
    threadIdx.x = 0;
    started = 1;
    jump(scheduler, threads[0].start);
  }
  return fault;
}

void fail(const char *message) {
  fault = message;
  resume(scheduler);
}

void barrier(int number) {
  if (number != grid.omitted_barrier) pause_at(number);
}

void meet(void *own, Join join) {
  brought[threadIdx.x % LANES] = own;
  threads[threadIdx.x].join = join;
  pause_at(MEETING);
}

} // namespace simulator
