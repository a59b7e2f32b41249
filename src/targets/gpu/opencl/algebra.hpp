// Dense algebra by CLBlast's matrix product, with factors and solves built on top of it.
#pragma once

#include "targets/gpu/driver.hpp"
#include "targets/gpu/opencl/api.hpp"

namespace stanpede::targets::opencl {

bool has_clblast();

// The kernels that an AlgebraQueue needs, for the blocks on a matrix's diagonal.
extern const char* const kAlgebraSource;

// Puts calls on one queue, each for all chains at once.
class AlgebraQueue {
 public:
  struct Storage {
    cl_mem data;
    cl_mem work;
    int64_t work_bytes;  // for each chain
    size_t chains;
  };

  // Without kernels, it can only multiply.
  AlgebraQueue(cl_command_queue queue, cl_program kernels, Storage storage);

  void enqueue(const gpu::AlgebraCall& call);

 private:
  struct View;
  // What becomes of the block to the right of a triangle.
  enum class Mirror : uint8_t { Kept, Cleared };

  void factor(const View& panel, const View& status);
  void solve(const View& triangle, const View& rest);
  void substitute(const View& triangle, const View& rest, Mirror mirror);
  void multiply(double scale, const View& a, const View& b, double kept, const View& c);
  void multiply_floats(const View& a, const View& b, float kept, const View& c);
  void multiply_lower(double scale, const View& a, const View& b, double kept, const View& c);
  template <typename... Args>
  void launch(cl_kernel kernel, size_t threads, const Args&... args);

  cl_command_queue queue_;
  Storage storage_;
  Owned<cl_kernel> factor_block_;
  Owned<cl_kernel> substitute_;
};

}  // namespace stanpede::targets::opencl
