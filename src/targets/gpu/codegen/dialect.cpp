#include "targets/gpu/codegen/dialect.hpp"

namespace stanpede::targets::gpu {
namespace {

constexpr const char* kCuda = R"(typedef long long i64;
#define KERNEL(threads, groups) extern "C" __global__ void __launch_bounds__(threads, groups)
#define HELPER __device__ __forceinline__
#ifndef OUTLINED
#define OUTLINED __device__ __noinline__
#endif
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define CHAIN_IN_TILE ((int)threadIdx.x)
#define CHAINS_IN_TILE ((int)blockDim.x)
#define THREAD_INDEX ((int)threadIdx.y)
#define BLOCK_X ((int)blockIdx.x)
#define BLOCK_Y ((int)blockIdx.y)
#define ATOMIC_MIN atomicMin
#define FROM_BITS __longlong_as_double
#define TO_BITS __double_as_longlong
#define ROUGH_INVERSE(x) __fdividef(1, x)
#ifndef PREFETCH
#define PREFETCH(address) asm volatile("prefetch.L2 [%0];" : : "l"(address))
#endif
#define BARRIER __syncthreads()
HELPER int anyone(int vote, int* ballot) { return __syncthreads_or(vote); }
)";

constexpr const char* kOpenCl = R"(#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef long i64;
#define KERNEL(threads, groups) __kernel void
#define HELPER
#define OUTLINED __attribute__((noinline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define CHAIN_IN_TILE ((int)get_local_id(0))
#define CHAINS_IN_TILE ((int)get_local_size(0))
#define THREAD_INDEX ((int)get_local_id(1))
#define BLOCK_X ((int)get_group_id(0))
#define BLOCK_Y ((int)get_group_id(1))
#define TO_BITS as_long
#define ROUGH_INVERSE native_recip
#define ATOMIC_MIN atomic_min
#define PREFETCH(address) prefetch(address, 1)
#define FROM_BITS(bits) as_double((i64)(bits))
)";

constexpr const char* kOpenClGroups = R"(#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
int anyone(int vote, LOCAL int* ballot) {
  if (THREAD_INDEX == 0) *ballot = 0;
  BARRIER;
  if (vote) *ballot = 1;
  BARRIER;
  vote = *ballot;
  BARRIER;
  return vote;
}
)";

constexpr const char* kOpenClAlone = R"(#define BARRIER
#define anyone(vote, ballot) (vote)
)";

// `work` and `settled` are the same memory: a kernel reads through the second what it does not write.
// A handle is a buffer that is chosen at run time. It holds an offset and a stride, which is 0 for data.
// opaque gives its pointer back, but NVIDIA's compilers cannot tell that. Nor can they move opaque_here.
// UNWRITTEN reads through such a pointer, and tells them that no store of the kernel can reach the element.
// sum_rows gives thread r the sum of the pool's row r, in an order that depends on its constants alone.
constexpr const char* kCommon =
    R"(#define PARAMETERS                                                             \
  const GLOBAL double* RESTRICT data, GLOBAL double* work,                     \
  const GLOBAL double* RESTRICT settled, const GLOBAL double* RESTRICT input,  \
  GLOBAL double* RESTRICT output, int chains
HELPER GLOBAL void* opaque(const GLOBAL void* pointer) {
#if defined(__CUDA_ARCH__) || defined(__NV_CL_C_VERSION)
  asm("" : "+l"(pointer));
#endif
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return (GLOBAL void*)pointer;
}
HELPER GLOBAL void* opaque_here(const GLOBAL void* pointer) {
#if defined(__CUDA_ARCH__) || defined(__NV_CL_C_VERSION)
  asm volatile("" : "+l"(pointer));
#endif
  return opaque(pointer);
}
#ifdef __CUDA_ARCH__
#define UNWRITTEN(element) __ldg(&(element))
#else
#define UNWRITTEN(element) (element)
#endif
#define NO_FAILURE 0x7fffffff
#define FAIL(site) failure = failure == NO_FAILURE ? site : failure
#define WRAP(a, op, b) ((int)((unsigned)(a) op (unsigned)(b)))
#define HANDLE(offset, stride) ((i64)(offset) << 24 | (stride))
#define AT(type, handle, i) (*((handle) & 0xffffff                                    \
  ? (GLOBAL type*)(work + ((handle) >> 24) + (i) * ((handle) & 0xffffff))             \
  : (GLOBAL type*)(data + ((handle) >> 24)) + (i)))
HELPER int quotient(int a, int b) { return b == 0 ? 0 : b == -1 ? WRAP(0, -, a) : a / b; }
HELPER int remainder_of(int a, int b) { return b == 0 || b == -1 ? 0 : a % b; }
HELPER int truncated(double x) {
  return x != x ? 0 : x >= 2147483647.0 ? 2147483647 : x <= -2147483648.0 ? -2147483647 - 1 : (int)x;
}
HELPER double sum_rows(LOCAL double* pool, LOCAL double* halfway, int rows, int threads, int parts, int chains) {
  const int row = THREAD_INDEX / parts, part = THREAD_INDEX % parts;
  double sum = 0;
  BARRIER;
  if (row < rows) {
    for (int k = 0; k < threads; k += parts) sum += pool[(row * threads + k + part) * chains + CHAIN_IN_TILE];
    halfway[(part * rows + row) * chains + CHAIN_IN_TILE] = sum;
  }
  BARRIER;
  sum = 0;
  if (THREAD_INDEX < rows) {
    for (int k = 0; k < parts; ++k) sum += halfway[(k * rows + THREAD_INDEX) * chains + CHAIN_IN_TILE];
  }
  return sum;
}
)";

// The vendors' tanh branches on its argument's size, so a warp runs both sides, one call after another. This
// is e / (e + 2) for e = expm1(2 |x|), within 3 ulps.
constexpr const char* kTanh = R"(HELPER double flat_tanh(double x) {
  const double twice = fabs(x) > 20 ? 40 : 2 * fabs(x);
  const double shifted = fma(twice, 1.4426950408889634, 0x1.8p52), k = shifted - 0x1.8p52;
  const double r = fma(k, -2.3190468138462996e-17, fma(k, -0.6931471805599453, twice));
  double series = 1 / 6227020800.0;
  series = fma(fma(fma(series, r, 1 / 479001600.0), r, 1 / 39916800.0), r, 1 / 3628800.0);
  series = fma(fma(fma(fma(series, r, 1 / 362880.0), r, 1 / 40320.0), r, 1 / 5040.0), r, 1 / 720.0);
  series = fma(fma(fma(fma(series, r, 1 / 120.0), r, 1 / 24.0), r, 1 / 6.0), r, 0.5);
  const double scale = FROM_BITS(((TO_BITS(shifted) & 63) + 1023) << 52);
  const double e = fma(scale, fma(series * r, r, r), scale - 1), below = e + 2;
  double inverse = ROUGH_INVERSE((float)below);
  inverse = fma(fma(-below, inverse, 1.0), inverse, inverse);
  const double ratio = e * inverse;
  return copysign(fma(fma(-below, ratio, e), inverse, ratio), x);
}
)";

}  // namespace

std::string prelude(const Machine& machine) {
  if (machine.dialect == Dialect::Cuda) return std::string(kCuda) + kCommon + kTanh;
  return std::string(kOpenCl) + (machine.width == 1 ? kOpenClAlone : kOpenClGroups) + kCommon + kTanh;
}

}  // namespace stanpede::targets::gpu
