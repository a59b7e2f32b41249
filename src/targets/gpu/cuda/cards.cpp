#include "targets/gpu/cuda/cards.hpp"

#include <fmt/core.h>

#include <array>

#include "support/errors.hpp"
#include "targets/gpu/cuda/api.hpp"
#include "targets/gpu/cuda/nvrtc.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets::cuda {
namespace {

enum Attribute {
  kKilohertz = 13,
  kMultiprocessorCount = 16,
  kHasWatchdog = 17,
  kPciBus = 33,
  kPciDevice = 34,
  kIsComputeOnly = 35,  // in the mode of Windows's driver that has no watchdog
  kMemoryKilohertz = 36,
  kMemoryBusBits = 37,
  kPciDomain = 50,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
};

int card_count() {
  int count = 0;
  Api::get().check(Api::get().device_count(&count), "count the cards");
  if (count == 0) throw DeviceError(fmt::format("NVIDIA's driver sees no card. {}", kWhereCardsHide));
  return count;
}

}  // namespace

Card card_at(int ordinal) {
  const Api& api = Api::get();
  if (const int count = card_count(); ordinal >= count) {
    throw DeviceError(fmt::format("there is no cuda:{}; the last card is cuda:{}", ordinal, count - 1));
  }
  int handle = 0;
  api.check(api.device_at(&handle, ordinal), "find the card");
  std::array<char, 256> name{};
  api.check(api.device_name(name.data(), name.size() - 1, handle), "name the card");
  size_t memory = 0;
  api.check(api.device_memory(&memory, handle), "measure the card's memory");
  // One that a driver does not know stays 0.
  const auto attribute = [&](Attribute which) {
    int value = 0;
    api.device_attribute(&value, which, handle);
    return value;
  };
  std::array<uint8_t, 16> uuid{};
  api.device_uuid(uuid.data(), handle);
  const int version = api.version;
  const int architecture = 10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor);
  const int units = attribute(kMultiprocessorCount);
  return {handle,
          architecture,
          version / 1000,
          {.id = fmt::format("cuda:{}", ordinal),
           .name = name.data(),
           .is_gpu = true,
           .driver = fmt::format("CUDA {}.{}, compute capability {}.{}", version / 1000, version % 1000 / 10,
                                 architecture / 10, architecture % 10),
           .pci_address = pci_address(attribute(kPciDomain), attribute(kPciBus), attribute(kPciDevice)),
           .memory = memory,
           .largest_allocation = memory,
           .units = units,
           .float64_rate = 2e3 * attribute(kKilohertz) * units * float64_lanes(architecture),
           // The memory moves data on both edges of its clock.
           .bandwidth = 2e3 * attribute(kMemoryKilohertz) * attribute(kMemoryBusBits) / 8,
           .has_watchdog = attribute(kHasWatchdog) != 0 || (kIsWindows && attribute(kIsComputeOnly) == 0),
           .uuid = uuid_text(uuid),
           .float32_rate = 2e3 * attribute(kKilohertz) * units * float32_lanes(architecture)}};
}

std::vector<DeviceInfo> list_cards() {
  std::vector<DeviceInfo> cards;
  for (int ordinal = 0; ordinal < card_count(); ++ordinal) {
    const Card card = card_at(ordinal);
    DeviceInfo& info = cards.emplace_back(card.info);
    try {
      info.driver += ", " + Nvrtc(card.driver_major, card.architecture).name();
    } catch (const DeviceError& missing) {
      info.usable = false;
      info.reason = missing.what();
    }
  }
  return cards;
}

int float64_lanes(int architecture) {
  switch (architecture) {
    case 35:
    case 37:
    case 90:
    case 100: return 64;
    case 60:
    case 70:
    case 80: return 32;
    default: return architecture < 50 ? 8 : architecture < 70 ? 4 : 2;
  }
}

int float32_lanes(int architecture) {
  if (architecture < 50) return 192;
  return architecture == 60 || (architecture >= 70 && architecture <= 80) ? 64 : 128;
}

std::string pci_address(unsigned domain, unsigned bus, unsigned device) {
  return fmt::format("{:08x}:{:02x}:{:02x}.0", domain, bus, device);
}

std::string uuid_text(std::span<const uint8_t> bytes) {
  std::string text;
  for (const uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return text.find_first_not_of('0') == std::string::npos ? "" : text;
}

}  // namespace stanpede::targets::cuda
