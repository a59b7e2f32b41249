// How busy a card is, from NVIDIA's management library, NVML.
#pragma once

#include <memory>
#include <string>

#include "targets/device.hpp"

namespace stanpede::targets {

class LiveUse {
 public:
  // Opens NVML only for an NVIDIA card. Its absence is no error.
  explicit LiveUse(const DeviceInfo& device);
  ~LiveUse();

  // "GPU 97%, 1.2 of 80.0 GB" for all programs on the card, or as much of that as is known, which may be
  // nothing.
  std::string read() const;

 private:
  struct Nvml;
  std::unique_ptr<const Nvml> nvml_;
};

}  // namespace stanpede::targets
