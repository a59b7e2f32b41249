// NVIDIA's run-time compiler. It needs no card and no driver.
#pragma once

#include <memory>
#include <string>

namespace stanpede::targets::cuda {

class Nvrtc {
 public:
  // Finds the newest NVRTC whose code a driver of that major version of CUDA can load. Throws DeviceError if
  // there is none.
  explicit Nvrtc(int driver_major);
  ~Nvrtc();

  // Gives a cubin for an architecture such as 90, from the disk cache where it can.
  std::string compile(const std::string& source, int architecture) const;

 private:
  struct Api;
  std::unique_ptr<const Api> api_;
};

}  // namespace stanpede::targets::cuda
