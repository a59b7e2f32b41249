// NVIDIA's cards, as CUDA's driver describes them. What asks the driver throws DeviceError if that cannot be
// used.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "targets/device.hpp"

namespace stanpede::targets::cuda {

struct Card {
  int handle;
  int architecture;  // 90 for compute capability 9.0
  int driver_major;
  DeviceInfo info;
};

Card card_at(int ordinal);

// A card for which there is no suitable NVRTC is listed as not usable.
std::vector<DeviceInfo> list_cards();

// How many multiply-adds one multiprocessor does in a cycle.
int float64_lanes(int architecture);
int float32_lanes(int architecture);

// As NVML spells it.
std::string pci_address(unsigned domain, unsigned bus, unsigned device);

// Empty for zeros, which is what a driver that does not know leaves.
std::string uuid_text(std::span<const uint8_t> bytes);

}  // namespace stanpede::targets::cuda
