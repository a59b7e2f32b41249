// The part of CUDA's driver API that we call, declared here so that the build needs no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stanpede::targets::cuda {

using Handle = void*;      // of a context, module, function, stream, event or graph
using Address = uint64_t;  // on the device

inline constexpr unsigned kMapToDevice = 2;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr unsigned kUntimedEvent = 2;
inline constexpr int kRelaxedCapture = 2;

// Each function gives 0, or an error for `check`.
struct Api {
  // Loads and starts the driver on first use. Throws DeviceError if there is none, or no card.
  static const Api& get();
  // `mend` takes the place of the one that is usual for the error.
  void check(int error, const char* action, const char* mend = nullptr) const;

  int version;  // 12040 for CUDA 12.4

  int (*init)(unsigned flags);
  int (*error_text)(int error, const char** text);
  int (*driver_version)(int* version);
  int (*device_count)(int* count);
  int (*device_at)(int* device, int ordinal);
  int (*device_name)(char* name, int capacity, int device);
  int (*device_uuid)(uint8_t* sixteen_bytes, int device);
  int (*device_attribute)(int* value, int attribute, int device);
  int (*device_memory)(size_t* bytes, int device);
  int (*retain_context)(Handle* context, int device);
  int (*set_context)(Handle context);
  int (*load_module)(Handle* module, const void* image);
  int (*unload_module)(Handle module);
  int (*find_function)(Handle* function, Handle module, const char* name);
  int (*allocate)(Address* address, size_t bytes);
  int (*free)(Address address);
  int (*allocate_host)(void** pointer, size_t bytes, unsigned flags);
  int (*free_host)(void* pointer);
  int (*device_address)(Address* address, void* pointer, unsigned flags);
  int (*copy_to_device)(Address to, const void* from, size_t bytes);
  int (*start_copy)(Address to, const void* from, size_t bytes, Handle stream);
  int (*create_stream)(Handle* stream, unsigned flags);
  int (*destroy_stream)(Handle stream);
  int (*wait)(Handle stream);
  int (*create_event)(Handle* event, unsigned flags);
  int (*destroy_event)(Handle event);
  int (*record_event)(Handle event, Handle stream);
  int (*await_event)(Handle stream, Handle event, unsigned flags);
  int (*launch)(Handle function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned threads_x,
                unsigned threads_y, unsigned threads_z, unsigned shared_bytes, Handle stream,
                void** arguments, void** extra);
  int (*begin_capture)(Handle stream, int mode);
  int (*end_capture)(Handle stream, Handle* graph);
  int (*instantiate_graph)(Handle* replay, Handle graph, unsigned long long flags);
  int (*destroy_graph)(Handle graph);
  int (*launch_replay)(Handle replay, Handle stream);
  int (*destroy_replay)(Handle replay);
};

}  // namespace stanpede::targets::cuda
