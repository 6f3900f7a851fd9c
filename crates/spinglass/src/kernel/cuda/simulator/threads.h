// The threads of one block, each on a stack of its own, which take turns between barriers.

#include <setjmp.h>
#include <ucontext.h>

#include <cstring>
#include <functional>
#include <memory>

static thread_local struct {
  uint32_t x;
} blockIdx, blockDim, threadIdx;

// Why a thread has stopped. Any other number is that of a barrier.
enum : int { UNSTARTED = -1, ENDED = -2, SHUFFLING = -3 };

struct Thread {
  jmp_buf start, paused;
  int stop;
  // Two, so that a lane which goes on to the next shuffle leaves this one's value for the others.
  char offered[2][24];
  uint32_t shuffles;
};

static thread_local struct {
  jmp_buf scheduler;
  std::unique_ptr<Thread[]> threads;
  std::unique_ptr<char[]> stacks;
  std::function<void()> kernel;
  const char *fault;
  // It rises at each barrier and each new block. Nothing orders the threads within one phase.
  uint64_t phase, first_phase;
  int omitted_barrier = -1;
} block;

// Ends the launch. Kernels own nothing that needs destroying.
[[noreturn]] static void fail(const char *message) {
  block.fault = message;
  _longjmp(block.scheduler, 1);
}

// `swapcontext` would make a system call each time.
[[gnu::noinline]] static void jump(jmp_buf from, jmp_buf to) {
  if (!_setjmp(from)) _longjmp(to, 1);
}

static void pause_at(int stop) {
  block.threads[threadIdx.x].stop = stop;
  jump(block.threads[threadIdx.x].paused, block.scheduler);
}

// It never returns, so `start` can be jumped to again for each block.
static void thread_main() {
  if (!_setjmp(block.threads[threadIdx.x].start)) _longjmp(block.scheduler, 1);
  block.kernel();
  block.threads[threadIdx.x].stop = ENDED;
  _longjmp(block.scheduler, 1);
}

[[gnu::noinline]] static void create_thread() {
  // Not a power of two, or all the stacks would compete for the same lines of the cache.
  const size_t STACK = 33 * 1024 + 64;
  if (!block.stacks) block.stacks.reset(new char[LARGEST_BLOCK * STACK]);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = &block.stacks[threadIdx.x * STACK];
  context.uc_stack.ss_size = STACK;
  context.uc_link = nullptr;
  makecontext(&context, thread_main, 0);
  if (!_setjmp(block.scheduler)) setcontext(&context);
}

// Runs a warp through its shuffles, and says where it stopped after them.
static int run_warp(uint32_t first) {
  do {
    for (threadIdx.x = first; threadIdx.x < first + WARP && !block.fault; threadIdx.x++) {
      Thread &thread = block.threads[threadIdx.x];
      jump(block.scheduler, thread.stop == UNSTARTED ? thread.start : thread.paused);
      if (!block.fault && thread.stop != block.threads[first].stop) {
        block.fault = "only some lanes of a warp reach a barrier or a shuffle";
      }
    }
  } while (!block.fault && block.threads[first].stop == SHUFFLING);
  return block.threads[first].stop;
}

static void run_block() {
  if (!block.threads) {
    block.threads.reset(new Thread[LARGEST_BLOCK]);
    for (threadIdx.x = 0; threadIdx.x < LARGEST_BLOCK; threadIdx.x++) create_thread();
  }
  for (uint32_t n = 0; n < blockDim.x; n++) {
    block.threads[n].stop = UNSTARTED;
    block.threads[n].shuffles = 0;
  }
  block.first_phase = block.phase + 1;
  for (int stop = UNSTARTED; stop != ENDED && !block.fault;) {
    block.phase++;
    stop = run_warp(0);
    for (uint32_t first = WARP; first < blockDim.x && !block.fault; first += WARP) {
      if (run_warp(first) != stop && !block.fault) {
        block.fault = "only some warps of a block reach a barrier";
      }
    }
  }
}

#define __syncthreads() barrier(__COUNTER__)

static void barrier(int number) {
  if (number != block.omitted_barrier) pause_at(number);
}

// Shows a value to the other lanes of the warp, and waits for theirs. It does not order their memory.
template <class T> uint32_t offer(const T &value) {
  static_assert(sizeof value <= sizeof block.threads[0].offered[0]);
  const uint32_t turn = block.threads[threadIdx.x].shuffles++ % 2;
  std::memcpy(block.threads[threadIdx.x].offered[turn], &value, sizeof value);
  pause_at(SHUFFLING);
  return turn;
}

template <class T> T offered(uint32_t turn, uint32_t lane) {
  T value;
  std::memcpy(&value, block.threads[threadIdx.x / WARP * WARP + lane].offered[turn], sizeof value);
  return value;
}

template <class T> T __shfl_sync(uint32_t lanes, T value, uint32_t lane) {
  if (lanes != 0xFFFFFFFF || lane >= WARP) fail("a shuffle must take one whole warp");
  return offered<T>(offer(value), lane);
}

template <class T> T __shfl_xor_sync(uint32_t lanes, T value, uint32_t gap) {
  return __shfl_sync(lanes, value, threadIdx.x % WARP ^ gap);
}

template <class T> T __shfl_up_sync(uint32_t lanes, T value, uint32_t gap) {
  const uint32_t lane = threadIdx.x % WARP;
  return __shfl_sync(lanes, value, lane >= gap ? lane - gap : lane);
}

inline int __any_sync(uint32_t, bool value) {
  const uint32_t turn = offer(value);
  for (uint32_t lane = 0; lane < WARP; lane++) value |= offered<bool>(turn, lane);
  return value;
}
