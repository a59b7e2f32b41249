#include "targets/live_use.hpp"

#include <fmt/core.h>

#include "support/errors.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets {

// Each function gives 0 if it succeeds.
struct LiveUse::Nvml {
  struct Load {
    unsigned cores, memory;  // in percent of the time
  };
  struct Memory {
    unsigned long long total, free, used;
  };

  int (*start)();
  int (*find_card)(const char* pci_address, void** card);
  int (*load)(void* card, Load* load);
  int (*memory)(void* card, Memory* memory);
  void* card;
};

LiveUse::LiveUse(const DeviceInfo& device) {
  if (device.pci_address.empty()) return;
  const auto library = search_for_library(kNvml, Places::Drivers).library;
  if (!library) return;
  Nvml nvml{};
  try {
    library->bind(nvml.start, "nvmlInit_v2");
    library->bind(nvml.find_card, "nvmlDeviceGetHandleByPciBusId_v2");
    library->bind(nvml.load, "nvmlDeviceGetUtilizationRates");
    library->bind(nvml.memory, "nvmlDeviceGetMemoryInfo");
  } catch (const DeviceError&) {
    return;
  }
  if (nvml.start() == 0 && nvml.find_card(device.pci_address.c_str(), &nvml.card) == 0) {
    nvml_ = std::make_unique<const Nvml>(nvml);
  }
}

LiveUse::~LiveUse() = default;

std::string LiveUse::read() const {
  constexpr double kGigabyte = 1 << 30;
  std::string text;
  if (!nvml_) return text;
  if (Nvml::Load load{}; nvml_->load(nvml_->card, &load) == 0) text = fmt::format("GPU {}%", load.cores);
  if (Nvml::Memory memory{}; nvml_->memory(nvml_->card, &memory) == 0) {
    text += fmt::format("{} {:.1f} of {:.1f} GB", text.empty() ? "GPU" : ",", memory.used / kGigabyte,
                        memory.total / kGigabyte);
  }
  return text;
}

}  // namespace stanpede::targets
