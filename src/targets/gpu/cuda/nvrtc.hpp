// NVIDIA's run-time compiler. It needs no card and no driver.
#pragma once

#include <memory>
#include <string>

namespace stanpede::targets::cuda {

class Nvrtc {
 public:
  // Finds the newest NVRTC that suits both a driver of that major version of CUDA and a card of that
  // architecture, such as 90. Throws DeviceError, with the cause and the mend, if there is none.
  Nvrtc(int driver_major, int architecture);
  ~Nvrtc();

  // "NVRTC 12.6"
  std::string name() const;

  // Gives a cubin, from the disk cache where it can.
  std::string compile(const std::string& source) const;

 private:
  struct Api;
  std::unique_ptr<const Api> api_;
  int target_ = 0;
};

}  // namespace stanpede::targets::cuda
