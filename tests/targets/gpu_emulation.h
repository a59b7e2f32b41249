// Makes the CUDA dialect plain C++. Each thread of a group is a coroutine that runs until its next barrier,
// and the order alternates, so a missing barrier gives a wrong answer.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define __global__
#define __device__ static
#define __forceinline__ inline
#define __launch_bounds__(threads, groups)
#define __shared__ static
#define __fdividef(a, b) ((a) / (b))
#define __expf expf
#define __logf logf
#define __int_as_float(bits) __builtin_bit_cast(float, bits)
#define __float_as_int(real) __builtin_bit_cast(int, real)
#define __double_as_longlong(real) __builtin_bit_cast(long long, real)
#define OUTLINED static
#define PREFETCH(address) __builtin_prefetch(address)
#define __longlong_as_double(bits) __builtin_bit_cast(double, bits)

static struct {
  int x, y;
} threadIdx, blockIdx, blockDim;

using Kernel = void(const double*, double*, const double*, const double*, double*, int);

static struct {
  Kernel* kernel;
  double** memory;
  int chains;
  ucontext_t scheduler, threads[256];
  char stacks[256][1 << 20];
  int current, waiting, votes, verdict;
} group;

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a < b ? b : a; }
static void atomicMin(int* at, int value) { *at = min(*at, value); }

static int __syncthreads_or(int vote) {
  group.votes |= vote;
  ++group.waiting;
  swapcontext(&group.threads[group.current], &group.scheduler);
  return group.verdict;
}
static void __syncthreads() { __syncthreads_or(0); }

static void run_thread() {
  group.kernel(group.memory[0], group.memory[1], group.memory[1], group.memory[2], group.memory[3],
               group.chains);
}

static void run_group(int count, bool backwards) {
  for (int t = 0; t < count; ++t) {
    getcontext(&group.threads[t]);
    group.threads[t].uc_stack = {group.stacks[t], 0, sizeof group.stacks[t]};
    group.threads[t].uc_link = &group.scheduler;
    makecontext(&group.threads[t], run_thread, 0);
  }
  do {
    group.verdict = group.votes;
    group.waiting = group.votes = 0;
    for (int k = 0; k < count; ++k) {
      group.current = backwards ? count - 1 - k : k;
      threadIdx = {group.current % blockDim.x, group.current / blockDim.x};
      swapcontext(&group.scheduler, &group.threads[group.current]);
    }
  } while (group.waiting == count);
  if (group.waiting == 0) return;
  fputs("only some threads of a group reached a barrier\n", stderr);
  abort();
}

// The memory is (data, work, input, output).
extern "C" void emulate(Kernel* kernel, const int* groups, const int* threads, double** memory, int chains) {
  static int launches = 0;
  group.kernel = kernel;
  group.memory = memory;
  group.chains = chains;
  blockDim = {threads[0], threads[1]};
  ++launches;
  for (blockIdx.x = 0; blockIdx.x < groups[0]; ++blockIdx.x) {
    const bool backwards = (launches + blockIdx.x) % 2 == 1;
    for (int k = 0; k < groups[1]; ++k) {
      blockIdx.y = backwards ? groups[1] - 1 - k : k;
      run_group(threads[0] * threads[1], backwards);
    }
  }
}
