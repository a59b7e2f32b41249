// Stands in for CUDA's driver, NVRTC, NVML and OpenCL's loader. It runs no kernel.
//
// The card has a GTX 1050 Ti's published figures, unless ARCHITECTURE says otherwise. The driver runs
// CUDA_VERSION, and starts with CUDA_ERROR. As NVRTC, the file's name gives the version. FAULT names one more
// thing to go wrong. CARD is the first byte of the card's UUID, and PINNED the most bytes in one pinned
// allocation. The file CALLS gets a word for each launch or copy that is carried out, as opposed to recorded.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define setenv(name, value, replaces) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")
#else
#include <dlfcn.h>
#endif

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static const char kLog[] = "kernels:1: error: the stand-in refuses";
static const uint64_t kMemory = 4ULL << 30;

static int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
static int has_fault(const char* name) { return getenv("FAULT") && strcmp(getenv("FAULT"), name) == 0; }

#define GIVE(place, value) return *(place) = (value), 0

int cuInit(unsigned flags) { return setting("CUDA_ERROR", 0); }
int cuGetErrorString(int error, const char** text) { GIVE(text, "the driver's own words"); }
int cuDriverGetVersion(int* version) { GIVE(version, setting("CUDA_VERSION", 13000)); }
int cuDeviceGetCount(int* count) { GIVE(count, 1); }
int cuDeviceGetName(char* name, int capacity, int device) { return strcpy(name, "Stand-in card"), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { GIVE(bytes, kMemory); }
int cuDeviceGetUuid_v2(uint8_t* uuid, int device) { GIVE(uuid, setting("CARD", 1)); }
int cuDevicePrimaryCtxRetain(void** context, int device) { return has_fault("exclusive") ? 46 : 0; }
int cuMemAlloc_v2(uint64_t* address, size_t bytes) { return has_fault("full") ? 2 : 0; }

int cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  if (bytes > (size_t)setting("PINNED", 1 << 30)) return 2;
  uint64_t* words = malloc(bytes);
  for (size_t k = 0; k < bytes / 8; ++k) words[k] = INT32_MAX;  // "no failure", and as a real next to 0
  GIVE(pointer, words);
}

// In the environment, since the driver and cuSOLVER are separate copies of this library.
static int is_capturing(void) { return setting("CAPTURING", 0); }

static int carry_out(const char* word) {
  FILE* calls = getenv("CALLS") && !is_capturing() ? fopen(getenv("CALLS"), "a") : NULL;
  if (calls) fprintf(calls, "%s ", word), fclose(calls);
  return 0;
}

int cuStreamBeginCapture_v2(void* stream, int mode) { return setenv("CAPTURING", "1", 1); }
int cuStreamEndCapture(void* stream, void** graph) {
  return unsetenv("CAPTURING"), has_fault("capture") ? 901 : 0;
}
int cuGraphInstantiateWithFlags(void** replay, void* graph) { return has_fault("graph") ? 801 : 0; }
int cuGraphLaunch(void* replay, void* stream) { return carry_out("graph"); }
int cuLaunchKernel(void* function) { return carry_out("kernel"); }
int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, void* stream) {
  return carry_out("copy");
}
int cusolverDnDpotrf(void* solver) { return is_capturing() && has_fault("potrf") ? 6 : carry_out("potrf"); }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int architecture = setting("ARCHITECTURE", 61);
  const int values[256] = {[13] = 1392000,
                           [16] = 6,
                           [17] = 1,
                           [33] = 1,
                           [36] = 3504000,
                           [37] = 128,
                           [75] = architecture / 10,
                           [76] = architecture % 10};
  GIVE(value, values[attribute]);
}

static int nvrtc_major(void) {
#ifdef _WIN32
  HMODULE own = NULL;
  char file[MAX_PATH];
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, kLog, &own);
  GetModuleFileNameA(own, file, sizeof file);
  return atoi(strstr(file, "nvrtc64_") + strlen("nvrtc64_")) / 10;
#else
  Dl_info file;
  dladdr(kLog, &file);
  return atoi(strstr(file.dli_fname, "libnvrtc.so.") + strlen("libnvrtc.so."));
#endif
}

int nvrtcVersion(int* major, int* minor) { GIVE(major, nvrtc_major()); }
int nvrtcGetNumSupportedArchs(int* count) { GIVE(count, 3); }
int nvrtcCompileProgram(void* program, int count, const char** options) { return has_fault("build") ? 6 : 0; }
int nvrtcGetProgramLogSize(void* program, size_t* size) { GIVE(size, sizeof kLog); }
int nvrtcGetProgramLog(void* program, char* text) { return strcpy(text, kLog), 0; }

int nvrtcGetSupportedArchs(int* list) {
  static const int by_major[][3] = {{35, 61, 80}, {61, 80, 90}, {75, 80, 90}};
  return memcpy(list, by_major[nvrtc_major() - 11], sizeof by_major[0]), 0;
}

int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** card) {
  return strcmp(address, "00000000:01:00.0");
}
int nvmlDeviceGetUtilizationRates(void* card, unsigned* percents) {
  return has_fault("load") ? 3 : (*percents = 97, 0);
}

int nvmlDeviceGetMemoryInfo(void* card, unsigned long long* bytes) {
  bytes[0] = kMemory;
  GIVE(bytes + 2, kMemory * 3 / 8);
}

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  if (has_fault("crash")) {
    signal(SIGSEGV, SIG_DFL);  // or a sanitizer would turn the crash into an exit status
    raise(SIGSEGV);
  }
  if (count) *count = !has_fault("platforms");
  return CL_SUCCESS;
}

// As a driver, it has a platform if DRIVER_GENERATION is set.
static cl_int list_own_platform(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  static uint64_t functions[1];
  static const uint64_t* platform = functions;
  if (setting("DRIVER_GENERATION", 0) == 2) functions[0] = 0x4F50454E434C3331;
  if (platforms) *platforms = (cl_platform_id)&platform;
  if (count) *count = setting("DRIVER_GENERATION", 0) > 0;
  return CL_SUCCESS;
}

void* clGetExtensionFunctionAddress(const char* name) {
  return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void*)list_own_platform : NULL;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                      cl_uint* count) {
  if (count) *count = 1;
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info which, size_t size, void* value, size_t* used) {
  switch (which) {
    case CL_DEVICE_NAME: return strcpy(value, "Stand-in GPU"), 0;
    case CL_DEVICE_VERSION: return strcpy(value, "OpenCL 1.2"), 0;
    case CL_DRIVER_VERSION: return strcpy(value, "7"), 0;
    case CL_DEVICE_TYPE: GIVE((cl_device_type*)value, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_DOUBLE_FP_CONFIG: GIVE((cl_device_fp_config*)value, !has_fault("float64"));
    case CL_DEVICE_COMPILER_AVAILABLE: GIVE((cl_bool*)value, !has_fault("compiler"));
    case CL_DEVICE_GLOBAL_MEM_SIZE: GIVE((cl_ulong*)value, kMemory / 2);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: GIVE((cl_ulong*)value, kMemory / 8);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: GIVE((size_t*)value, 256);
    case 0x106A: GIVE((uint8_t*)value, setting("CARD", 1));
    case CL_DEVICE_MAX_COMPUTE_UNITS:
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: GIVE((cl_uint*)value, 8);
    default: return CL_INVALID_VALUE;
  }
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* error) {
  *error = has_fault("memory") ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
  return NULL;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  return CL_BUILD_PROGRAM_FAILURE;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info which,
                             size_t size, void* value, size_t* used) {
  if (value) strcpy(value, kLog);
  if (used) *used = sizeof kLog;
  return CL_SUCCESS;
}
