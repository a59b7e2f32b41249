// A factor or a solve is halved until its triangle is one block, so nearly all its work is in large products.
#include "targets/gpu/opencl/algebra.hpp"

#include <algorithm>

#include "support/errors.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets::opencl {
namespace {

constexpr int kBlock = 32;  // BLOCK in the kernels
constexpr int kSmallestLargeProduct = 64 * 64 * 64;
constexpr int kRowMajor = 101;
constexpr int kAsGiven = 111;
constexpr int kTransposed = 112;

using BatchedProduct = int(int layout, int turn_a, int turn_b, size_t m, size_t n, size_t k, double alpha,
                           cl_mem a, size_t a_offset, size_t a_stride, size_t a_spacing, cl_mem b,
                           size_t b_offset, size_t b_stride, size_t b_spacing, double beta, cl_mem c,
                           size_t c_offset, size_t c_stride, size_t c_spacing, size_t count,
                           cl_command_queue* queue, cl_event* event);

template <typename Real>
using Product = int(int layout, int turn_a, int turn_b, size_t m, size_t n, size_t k, Real alpha, cl_mem a,
                    size_t a_offset, size_t a_stride, cl_mem b, size_t b_offset, size_t b_stride, Real beta,
                    cl_mem c, size_t c_offset, size_t c_stride, cl_command_queue* queue, cl_event* event);

struct ClBlast {
  BatchedProduct* batched_product = nullptr;
  Product<double>* product = nullptr;
  Product<float>* product_of_floats = nullptr;
};

// All are null if CLBlast is not installed.
const ClBlast& clblast() {
  static const ClBlast functions = [] {
    ClBlast found;
    if (const auto library = search_for_library(kClblast, Places::Toolkits).library) {
      library->bind(found.batched_product, "CLBlastDgemmStridedBatched");
      library->bind(found.product, "CLBlastDgemm");
      library->bind(found.product_of_floats, "CLBlastSgemm");
    }
    return found;
  }();
  return functions;
}

// Where the kernels find a matrix: its first element, and the steps to the next chain, row and column.
struct Steps {
  cl_long start;
  cl_long chain;
  cl_long row;
  cl_long column;
};

// About half of n, in whole blocks.
int first_half(int n) { return (n + 2 * kBlock - 1) / (2 * kBlock) * kBlock; }

}  // namespace

const char* const kAlgebraSource = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define BLOCK 32
typedef struct { long start, chain, row, column; } Steps;
#define AT(name, i, j) \
  name[name##_at.start + (long)get_global_id(1) * name##_at.chain + (i) * name##_at.row + (j) * name##_at.column]

// One group for each chain, and one thread for each row. A failure spreads along the diagonal, to the last block.
kernel void factor_block(global double* a, Steps a_at, global double* status, Steps status_at, int n) {
  local double l[BLOCK][BLOCK + 1];
  const int i = get_local_id(0);
  for (int j = 0; j < BLOCK; ++j) l[i][j] = i < n && j <= i ? AT(a, i, j) : i == j;
  for (int j = 0; j < BLOCK; ++j) {
    barrier(CLK_LOCAL_MEM_FENCE);
    double pivot = l[j][j], rest = l[i][j];
    for (int k = 0; k < j; ++k) {
      pivot -= l[j][k] * l[j][k];
      rest -= l[i][k] * l[j][k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    l[i][j] = i < j ? 0 : i == j ? sqrt(pivot) : rest / sqrt(pivot);
  }
  for (int j = 0; i < n && j < n; ++j) AT(a, i, j) = l[i][j];
  if (i == n - 1) *(global int*)&AT(status, 0, 0) = !(l[i][i] > 0);
}

// b = a \ b, for a lower triangular a, with one thread for each column. If `clears_mirror`, the block to the right
// of a, which has b's shape, becomes zero.
kernel void substitute(global double* a, Steps a_at, global double* b, Steps b_at, int n, int columns,
                       int clears_mirror) {
  const int j = get_global_id(0);
  if (j >= columns) return;
  double x[BLOCK];
  for (int i = 0; i < n; ++i) {
    double rest = AT(b, i, j);
    for (int k = 0; k < i; ++k) rest -= AT(a, i, k) * x[k];
    AT(b, i, j) = x[i] = rest / AT(a, i, i);
    if (clears_mirror) AT(a, i, n + j) = 0;
  }
}
)";

bool has_clblast() { return clblast().product != nullptr; }

struct AlgebraQueue::View {
  cl_mem memory;
  Steps at;
  int rows;
  int columns;
  bool is_transposed = false;

  View block(int row, int column, int height, int width) const {
    View part = *this;
    part.at.start += row * at.row + column * at.column;
    part.rows = height;
    part.columns = width;
    return part;
  }
  View row_range(int first, int count) const { return block(first, 0, count, columns); }
  View transposed() const {
    return {memory, {at.start, at.chain, at.column, at.row}, columns, rows, !is_transposed};
  }
  // Only the kernels can take this.
  View upside_down() const {
    return {memory, {at.start + (rows - 1) * at.row, at.chain, -at.row, at.column}, rows, columns};
  }
  bool has_gaps() const { return stride() > (is_transposed ? rows : columns); }
  size_t stride() const { return is_transposed ? at.column : at.row; }
  int turn() const { return is_transposed ? kTransposed : kAsGiven; }
};

AlgebraQueue::AlgebraQueue(cl_command_queue queue, cl_program kernels, Storage storage)
    : queue_(queue),
      storage_(storage),
      factor_block_(kernels != nullptr ? create_kernel(kernels, "factor_block")
                                       : Owned<cl_kernel>(nullptr, nullptr)),
      substitute_(kernels != nullptr ? create_kernel(kernels, "substitute")
                                     : Owned<cl_kernel>(nullptr, nullptr)) {
  if (storage.chains * gpu::elements_in(storage.work_bytes) > INT32_MAX) {
    throw DeviceError(
        "CLBlast cannot address over 16 GB of matrices. Give --device-memory 16GB, or run fewer chains.");
  }
}

void AlgebraQueue::enqueue(const gpu::AlgebraCall& call) {
  const auto view = [&](const gpu::Matrix& matrix) {
    const auto spacing = static_cast<cl_long>(matrix.is_data ? 0 : gpu::elements_in(storage_.work_bytes));
    return View{matrix.is_data ? storage_.data : storage_.work,
                {matrix.offset, spacing, matrix.stride, 1},
                matrix.rows,
                matrix.columns};
  };
  const View a = call.transposed ? view(call.matrices[0]).transposed() : view(call.matrices[0]);
  const View b = call.is_b_transposed ? view(call.matrices[1]).transposed() : view(call.matrices[1]);
  const double kept = call.accumulates ? 1 : 0;
  if (call.scalar == ir::Scalar::F32)
    return multiply_floats(a, b, static_cast<float>(kept), view(call.matrices[2]));
  switch (call.kind) {
    case gpu::AlgebraCall::Kind::Factor: return factor(a, b);
    case gpu::AlgebraCall::Kind::Solve: return solve(a, b);
    case gpu::AlgebraCall::Kind::Gram: return multiply_lower(1, a, a.transposed(), kept, b);
    case gpu::AlgebraCall::Kind::Product: return multiply(1, a, b, kept, view(call.matrices[2]));
  }
}

// The panel is some columns of the matrix, from the diagonal down. What the products spill above the diagonal
// is cleared as each block is finished.
void AlgebraQueue::factor(const View& panel, const View& status) {
  const int n = panel.columns;
  if (n <= kBlock) {
    launch(factor_block_.get(), kBlock, panel.memory, panel.at, status.memory, status.at, n);
    if (panel.rows > n)
      substitute(panel.block(0, 0, n, n), panel.row_range(n, panel.rows - n).transposed(), Mirror::Cleared);
    return;
  }
  const int half = first_half(n);
  const View done = panel.block(half, 0, panel.rows - half, half);
  const View rest = panel.block(half, half, panel.rows - half, n - half);
  factor(panel.block(0, 0, panel.rows, half), status);
  multiply_lower(-1, done, done.row_range(0, n - half).transposed(), 1, rest);
  factor(rest, status);
}

// A transposed triangle is an upper one, and is solved from the bottom up.
void AlgebraQueue::solve(const View& triangle, const View& rest) {
  const int n = triangle.rows;
  const bool is_upper = triangle.is_transposed;
  if (n <= kBlock) {
    if (!is_upper) return substitute(triangle, rest, Mirror::Kept);
    return substitute(triangle.upside_down().transposed().upside_down().transposed(), rest.upside_down(),
                      Mirror::Kept);
  }
  const int first_size = first_half(n), second_size = n - first_size;
  const int first = is_upper ? second_size : 0, second = is_upper ? 0 : first_size;
  solve(triangle.block(first, first, first_size, first_size), rest.row_range(first, first_size));
  multiply(-1, triangle.block(second, first, second_size, first_size), rest.row_range(first, first_size), 1,
           rest.row_range(second, second_size));
  solve(triangle.block(second, second, second_size, second_size), rest.row_range(second, second_size));
}

void AlgebraQueue::substitute(const View& triangle, const View& rest, Mirror mirror) {
  launch(substitute_.get(), rest.columns, triangle.memory, triangle.at, rest.memory, rest.at, rest.rows,
         rest.columns, static_cast<int>(mirror == Mirror::Cleared));
}

// c = scale * a b + kept * c
void AlgebraQueue::multiply(double scale, const View& a, const View& b, double kept, const View& c) {
  // CLBlast's batched product ignores the offset and spacing of a large matrix that it need not repack.
  const bool is_large = int64_t{c.rows} * c.columns * a.columns >= kSmallestLargeProduct;
  if (is_large && !(a.has_gaps() && b.has_gaps() && c.has_gaps())) {
    for (size_t chain = 0; chain < storage_.chains; ++chain) {
      const auto start = [&](const View& view) { return view.at.start + chain * view.at.chain; };
      check(clblast().product(kRowMajor, a.turn(), b.turn(), c.rows, c.columns, a.columns, scale, a.memory,
                              start(a), a.stride(), b.memory, start(b), b.stride(), kept, c.memory, start(c),
                              c.stride(), &queue_, nullptr),
            "multiply matrices with CLBlast");
    }
    return;
  }
  check(clblast().batched_product(kRowMajor, a.turn(), b.turn(), c.rows, c.columns, a.columns, scale,
                                  a.memory, a.at.start, a.stride(), a.at.chain, b.memory, b.at.start,
                                  b.stride(), b.at.chain, kept, c.memory, c.at.start, c.stride(), c.at.chain,
                                  storage_.chains, &queue_, nullptr),
        "multiply matrices with CLBlast");
}

// A matrix's start counts doubles, and its stride floats.
void AlgebraQueue::multiply_floats(const View& a, const View& b, float kept, const View& c) {
  if (2 * storage_.chains * gpu::elements_in(storage_.work_bytes) > INT32_MAX)
    throw DeviceError("CLBlast cannot address over 8 GB of float32 matrices. Run fewer chains.");
  for (size_t chain = 0; chain < storage_.chains; ++chain) {
    const auto start = [&](const View& view) { return 2 * (view.at.start + (chain * view.at.chain)); };
    check(clblast().product_of_floats(kRowMajor, a.turn(), b.turn(), c.rows, c.columns, a.columns, 1,
                                      a.memory, start(a), a.stride(), b.memory, start(b), b.stride(), kept,
                                      c.memory, start(c), c.stride(), &queue_, nullptr),
          "multiply matrices with CLBlast");
  }
}

// Like `multiply`, for c's lower triangle. Going by bands of columns skips most of what lies above it.
void AlgebraQueue::multiply_lower(double scale, const View& a, const View& b, double kept, const View& c) {
  constexpr int kBand = 1024;
  for (int at = 0; at < c.columns; at += kBand) {
    const int width = std::min(kBand, c.columns - at);
    multiply(scale, a.row_range(at, a.rows - at), b.block(0, at, b.rows, width), kept,
             c.block(at, at, c.rows - at, width));
  }
}

template <typename... Args>
void AlgebraQueue::launch(cl_kernel kernel, size_t threads, const Args&... args) {
  cl_uint position = 0;
  (check(api().clSetKernelArg(kernel, position++, sizeof(Args), &args), "pass an argument"), ...);
  const std::array<size_t, 2> local = {kBlock, 1};
  const std::array<size_t, 2> global = {(threads + kBlock - 1) / kBlock * kBlock, storage_.chains};
  check(api().clEnqueueNDRangeKernel(queue_, kernel, 2, nullptr, global.data(), local.data(), 0, nullptr,
                                     nullptr),
        "launch a kernel");
}

}  // namespace stanpede::targets::opencl
