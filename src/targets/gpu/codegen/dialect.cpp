#include "targets/gpu/codegen/dialect.hpp"

#include <fmt/core.h>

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

constexpr const char* kOpenCl = R"(typedef long i64;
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
)";

constexpr const char* kOpenClEnableFloat64 = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
constexpr const char* kOpenClFloat64 = "#define FROM_BITS(bits) as_double((i64)(bits))\n";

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
// opaque gives its pointer back, but NVIDIA's compilers cannot tell that. Nor can they move opaque_here out
// of a counter's loop: the assembler, which lifts loads of floats, sees through the `asm`, but not that the
// counter's sign adds nothing. UNWRITTEN reads through such a pointer, and tells them that no store of the
// kernel can reach the element.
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
HELPER GLOBAL void* opaque_here(const GLOBAL void* pointer, int counter) {
#if defined(__CUDA_ARCH__) || defined(__NV_CL_C_VERSION)
  asm volatile("" : "+l"(pointer), "+r"(counter));
  pointer = (const GLOBAL double*)pointer + (counter >> 31);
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
)";

constexpr const char* kTruncated = R"(HELPER int truncated(double x) {
  return x != x ? 0 : x >= 2147483647.0 ? 2147483647 : x <= -2147483648.0 ? -2147483647 - 1 : (int)x;
}
)";

// Gives thread r the sum of the pool's row r, in an order that depends on its constants alone. A term is
// added by writing it between `before` and `after`.
std::string sum_rows(const char* name, const char* type,
                     const char* before = "sum += ", const char* after = "") {
  return fmt::format(
      R"(HELPER {1} {0}(LOCAL {1}* pool, LOCAL {1}* halfway, int rows, int threads, int parts, int chains) {{
  const int row = THREAD_INDEX / parts, part = THREAD_INDEX % parts;
  {1} sum = 0;
  BARRIER;
  if (row < rows) {{
    for (int k = 0; k < threads; k += parts) {2}pool[(row * threads + k + part) * chains + CHAIN_IN_TILE]{3};
    halfway[(part * rows + row) * chains + CHAIN_IN_TILE] = sum;
  }}
  BARRIER;
  sum = 0;
  if (THREAD_INDEX < rows) {{
    for (int k = 0; k < parts; ++k) {2}halfway[(k * rows + THREAD_INDEX) * chains + CHAIN_IN_TILE]{3};
  }}
  return sum;
}}
)",
      name, type, before, after);
}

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

// NVIDIA's special function units give these to within a few units in the last place, in one or two
// instructions. OpenCL promises nothing of its native functions' accuracy.
constexpr const char* kCudaFloat32 = R"(#define FLOAT_FROM_BITS __int_as_float
#define FLOAT_TO_BITS __float_as_int
#define exp_float __expf
#define log_float __logf
#define div_float __fdividef
)";

constexpr const char* kOpenClFloat32 = R"(#define FLOAT_FROM_BITS(bits) as_float((int)(bits))
#define FLOAT_TO_BITS as_int
#define exp_float exp
#define log_float log
#define div_float(a, b) ((a) / (b))
)";

constexpr const char* kTruncatedFloat = R"(HELPER int truncated_float(float x) {
  return x != x ? 0 : x >= 2147483648.0f ? 2147483647 : x <= -2147483648.0f ? -2147483647 - 1 : (int)x;
}
)";

// A device without float64 holds the point, the results and the long sums as the integers with the same bits.
// These are all that it does with them. They take subnormal numbers for zero, and round a tie away from zero.
constexpr const char* kEmulatedFloat64 = R"(#define SIGN_OF_F64 (-0x7fffffffffffffffL - 1)
#define INFINITE_F64 0x7ff0000000000000L
#define FRACTION_OF_F64 0xfffffffffffffL
HELPER i64 to_f64(float x) {
  const i64 size = FLOAT_TO_BITS(x) & 0x7fffffff, sign = FLOAT_TO_BITS(x) < 0 ? SIGN_OF_F64 : 0;
  if (size < 0x800000) return sign;
  return sign | (size >= 0x7f800000 ? size << 29 | INFINITE_F64 : (size << 29) + (896L << 52));
}
HELPER float to_f32(i64 x) {
  const i64 size = x & ~SIGN_OF_F64, rounded = (size - (896L << 52) + (1L << 28)) >> 29;
  const int bits = size > INFINITE_F64 ? 0x7fc00000 : rounded < 0x800000 ? 0 : rounded > 0x7f800000 ? 0x7f800000 : (int)rounded;
  return x < 0 ? -FLOAT_FROM_BITS(bits) : FLOAT_FROM_BITS(bits);
}
HELPER i64 add_f64(i64 x, i64 y) {
  const int swaps = (x & ~SIGN_OF_F64) < (y & ~SIGN_OF_F64), subtracts = (x ^ y) < 0;
  const i64 a = swaps ? y : x, b = swaps ? x : y;
  int exponent = (int)(a >> 52) & 2047;
  const int lower = (int)(b >> 52) & 2047;
  if (exponent == 2047) return lower == 2047 && subtracts ? a | 1L << 51 : a;
  if (lower == 0 || exponent - lower > 60) return a;
  const i64 large = ((a & FRACTION_OF_F64) | 1L << 52) << 9;
  const i64 small = ((b & FRACTION_OF_F64) | 1L << 52) << 9 >> (exponent - lower);
  i64 sum = subtracts ? large - small : large + small;
  if (sum == 0) return 0;
  for (++exponent; sum < 1L << 62; sum <<= 1) --exponent;
  if (exponent <= 0 || exponent == 2047) return (a & SIGN_OF_F64) | (exponent <= 0 ? 0 : INFINITE_F64);
  return (a & SIGN_OF_F64) | (((i64)(exponent - 1) << 52) + (((sum >> 9) + 1) >> 1));
}
)";

}  // namespace

std::string float32_prelude(const Machine& machine) {
  std::string text = std::string(machine.dialect == Dialect::Cuda ? kCudaFloat32 : kOpenClFloat32) +
                     kTruncatedFloat + sum_rows("sum_rows_float", "float");
  if (machine.has_float64) return text;
  return text + kEmulatedFloat64 + sum_rows("sum_rows", "i64", "sum = add_f64(sum, ", ")") +
         sum_rows("sum_rows_int", "int", "sum = WRAP(sum, +, ", ")");
}

std::string prelude(const Machine& machine) {
  const auto with_float64 = [&](const std::string& text) { return machine.has_float64 ? text : ""; };
  const std::string common = kCommon + with_float64(kTruncated + sum_rows("sum_rows", "double") + kTanh);
  if (machine.dialect == Dialect::Cuda) return kCuda + common;
  return with_float64(kOpenClEnableFloat64) + kOpenCl + with_float64(kOpenClFloat64) +
         (machine.width == 1 ? kOpenClAlone : kOpenClGroups) + common;
}

}  // namespace stanpede::targets::gpu
