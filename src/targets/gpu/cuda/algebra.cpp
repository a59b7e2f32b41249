// Both libraries are column-major, so they see each of our matrices transposed.
#include "targets/gpu/cuda/algebra.hpp"

#include <fmt/core.h>

#include <array>

#include "support/errors.hpp"
#include "targets/gpu/cuda/toolkit.hpp"

namespace stanpede::targets::cuda {

struct AlgebraApi {
  AlgebraApi(const SharedLibrary& blas, const SharedLibrary& solver) {
    blas.bind(create_blas, "cublasCreate_v2");
    blas.bind(destroy_blas, "cublasDestroy_v2");
    blas.bind(set_blas_stream, "cublasSetStream_v2");
    blas.bind(set_blas_scratch, "cublasSetWorkspace_v2");
    blas.bind(gemm, "cublasDgemm_v2");
    blas.bind(gemm_of_floats, "cublasSgemm_v2");
    blas.bind(set_math_mode, "cublasSetMathMode");
    blas.bind(syrk, "cublasDsyrk_v2");
    blas.bind(trsm, "cublasDtrsm_v2");
    blas.bind(trsv, "cublasDtrsv_v2");
    solver.bind(create_solver, "cusolverDnCreate");
    solver.bind(destroy_solver, "cusolverDnDestroy");
    solver.bind(set_solver_stream, "cusolverDnSetStream");
    solver.bind(potrf_scratch, "cusolverDnDpotrf_bufferSize");
    solver.bind(potrf, "cusolverDnDpotrf");
  }

  int (*create_blas)(Handle* blas);
  int (*destroy_blas)(Handle blas);
  int (*set_blas_stream)(Handle blas, Handle stream);
  int (*set_blas_scratch)(Handle blas, Address scratch, size_t bytes);
  int (*gemm)(Handle blas, int turn_a, int turn_b, int m, int n, int k, const double* alpha, Address a,
              int lda, Address b, int ldb, const double* beta, Address c, int ldc);
  int (*gemm_of_floats)(Handle blas, int turn_a, int turn_b, int m, int n, int k, const float* alpha,
                        Address a, int lda, Address b, int ldb, const float* beta, Address c, int ldc);
  int (*set_math_mode)(Handle blas, int mode);
  int (*syrk)(Handle blas, int triangle, int turn, int n, int k, const double* alpha, Address a, int lda,
              const double* beta, Address c, int ldc);
  int (*trsm)(Handle blas, int side, int triangle, int turn, int diagonal, int m, int n, const double* alpha,
              Address a, int lda, Address b, int ldb);
  int (*trsv)(Handle blas, int triangle, int turn, int diagonal, int n, Address a, int lda, Address x,
              int step);
  int (*create_solver)(Handle* solver);
  int (*destroy_solver)(Handle solver);
  int (*set_solver_stream)(Handle solver, Handle stream);
  int (*potrf_scratch)(Handle solver, int triangle, int n, Address a, int lda, int* length);
  int (*potrf)(Handle solver, int triangle, int n, Address a, int lda, Address scratch, int length,
               Address status);
};

namespace {

using Kind = gpu::AlgebraCall::Kind;

constexpr int kUpper = 1;
constexpr int kRight = 1;
constexpr int kNonUnit = 0;
constexpr int kDefaultMath = 0;
constexpr int kTf32Math = 3;
constexpr double kOne = 1;
// With scratch of its own, cuBLAS allocates nothing inside a graph, and repeats its results.
constexpr size_t kBlasScratchBytes = 32 << 20;

void check(int status, const char* action) {
  if (status != 0)
    throw DeviceError(fmt::format("cuBLAS or cuSOLVER could not {} (status {})", action, status));
}

}  // namespace

std::shared_ptr<const AlgebraApi> find_algebra(int driver_major) {
  for (int major = driver_major; major >= kOldestMajor; --major) {
    const auto blas = search_for_cublas(major).library;
    if (!blas) continue;
    const auto solver = search_for_cusolver(major).library;
    if (solver) return std::make_shared<AlgebraApi>(*blas, *solver);
  }
  return nullptr;
}

AlgebraQueue::AlgebraQueue(std::shared_ptr<const AlgebraApi> api, Handle stream) : api_(std::move(api)) {
  check(api_->create_blas(&blas_), "start");
  check(api_->create_solver(&solver_), "start");
  check(api_->set_blas_stream(blas_, stream), "take a stream");
  check(api_->set_solver_stream(solver_, stream), "take a stream");
}

AlgebraQueue::~AlgebraQueue() {
  api_->destroy_solver(solver_);
  api_->destroy_blas(blas_);
}

size_t AlgebraQueue::scratch_for(const gpu::AlgebraCall& call) const {
  if (call.kind != Kind::Factor) return kBlasScratchBytes;
  const gpu::Matrix& a = call.matrices[0];
  int length = 0;
  check(api_->potrf_scratch(solver_, kUpper, a.rows, 0, a.stride, &length), "plan a Cholesky factor");
  return gpu::bytes_of(length);
}

void AlgebraQueue::enqueue(const gpu::AlgebraCall& call, const std::vector<Address>& addresses,
                           Address scratch) const {
  const gpu::Matrix& a = call.matrices.front();
  const gpu::Matrix& b = call.matrices[1];
  const gpu::Matrix& last = call.matrices.back();
  const int inner = call.transposed ? a.rows : a.columns;
  const double kept = call.accumulates ? 1 : 0;
  if (call.kind == Kind::Factor) {
    return check(api_->potrf(solver_, kUpper, a.rows, addresses[0], a.stride, scratch,
                             gpu::elements_in(scratch_for(call)), addresses[1]),
                 "factor a matrix");
  }
  check(api_->set_blas_scratch(blas_, scratch, kBlasScratchBytes), "take its memory");
  if (call.scalar == ir::Scalar::F32) {
    const std::array<float, 2> factors = {1, static_cast<float>(kept)};
    check(api_->set_math_mode(blas_, call.is_approximate ? kTf32Math : kDefaultMath),
          "choose its arithmetic");
    check(api_->gemm_of_floats(blas_, call.is_b_transposed, call.transposed, last.columns, last.rows, inner,
                               &factors[0], addresses[1], b.stride, addresses[0], a.stride, &factors[1],
                               addresses[2], last.stride),
          "multiply matrices");
  } else if (call.kind == Kind::Product) {
    check(api_->gemm(blas_, call.is_b_transposed, call.transposed, last.columns, last.rows, inner, &kOne,
                     addresses[1], b.stride, addresses[0], a.stride, &kept, addresses[2], last.stride),
          "multiply matrices");
  } else if (call.kind == Kind::Gram) {
    check(api_->syrk(blas_, kUpper, !call.transposed, b.rows, inner, &kOne, addresses[0], a.stride, &kept,
                     addresses[1], b.stride),
          "multiply matrices");
  } else if (b.columns == 1) {
    check(api_->trsv(blas_, kUpper, !call.transposed, kNonUnit, a.rows, addresses[0], a.stride, addresses[1],
                     b.stride),
          "solve a system");
  } else {
    check(api_->trsm(blas_, kRight, kUpper, call.transposed, kNonUnit, b.columns, b.rows, &kOne, addresses[0],
                     a.stride, addresses[1], b.stride),
          "solve a system");
  }
}

}  // namespace stanpede::targets::cuda
