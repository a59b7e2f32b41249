// Dense algebra by cuBLAS and cuSOLVER.
#pragma once

#include <memory>

#include "targets/gpu/cuda/api.hpp"
#include "targets/gpu/driver.hpp"

namespace stanpede::targets::cuda {

struct AlgebraApi;

// Null if there are no libraries that a driver of that major version of CUDA can run.
std::shared_ptr<const AlgebraApi> find_algebra(int driver_major);

// Puts calls on one stream. The card's context must be current.
class AlgebraQueue {
 public:
  AlgebraQueue(std::shared_ptr<const AlgebraApi> api, Handle stream);
  AlgebraQueue(const AlgebraQueue&) = delete;
  ~AlgebraQueue();

  // The scratch memory, in bytes, that the call needs.
  size_t scratch_for(const gpu::AlgebraCall& call) const;
  // `addresses` are those of the call's matrices.
  void enqueue(const gpu::AlgebraCall& call, const std::vector<Address>& addresses, Address scratch) const;

 private:
  std::shared_ptr<const AlgebraApi> api_;
  Handle blas_ = nullptr;
  Handle solver_ = nullptr;
};

}  // namespace stanpede::targets::cuda
