// The part of OpenCL 1.2 that we call, bound when it is first needed.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>

namespace stanpede::targets::opencl {

#define STANPEDE_OPENCL_FUNCTIONS(F) \
  F(clBuildProgram)                  \
  F(clCreateBuffer)                  \
  F(clCreateCommandQueue)            \
  F(clCreateContext)                 \
  F(clCreateKernel)                  \
  F(clCreateProgramWithBinary)       \
  F(clCreateProgramWithSource)       \
  F(clEnqueueMapBuffer)              \
  F(clEnqueueNDRangeKernel)          \
  F(clEnqueueReadBuffer)             \
  F(clEnqueueUnmapMemObject)         \
  F(clEnqueueWriteBuffer)            \
  F(clFinish)                        \
  F(clFlush)                         \
  F(clGetDeviceIDs)                  \
  F(clGetDeviceInfo)                 \
  F(clGetPlatformIDs)                \
  F(clGetProgramBuildInfo)           \
  F(clGetProgramInfo)                \
  F(clReleaseCommandQueue)           \
  F(clReleaseContext)                \
  F(clReleaseKernel)                 \
  F(clReleaseMemObject)              \
  F(clReleaseProgram)                \
  F(clSetKernelArg)

struct Api {
#define STANPEDE_DECLARE(name) decltype(&::name) name;
  STANPEDE_OPENCL_FUNCTIONS(STANPEDE_DECLARE)
#undef STANPEDE_DECLARE
};

// Throws DeviceError if the loader is missing.
const Api& api();

// Throws DeviceError unless the call succeeded.
void check(cl_int error, const char* action);

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int(CL_API_CALL*)(Handle)>;

// Calls one of the functions that give a handle, and take a last argument for their error.
template <typename Handle, typename Create, typename... Args>
Owned<Handle> create(const char* action, cl_int(CL_API_CALL* release)(Handle), Create function,
                     Args... args) {
  cl_int error = CL_SUCCESS;
  Owned<Handle> owned(function(args..., &error), release);
  check(error, action);
  return owned;
}

inline Owned<cl_kernel> create_kernel(cl_program program, const char* name) {
  return create("find a kernel", api().clReleaseKernel, api().clCreateKernel, program, name);
}

}  // namespace stanpede::targets::opencl
