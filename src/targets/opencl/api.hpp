// The part of OpenCL 1.2 that we call, bound when it is first needed.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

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

}  // namespace stanpede::targets::opencl
