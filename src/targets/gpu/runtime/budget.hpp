// What a program asks of a device's memory, and how many chains the device can then take at once.
#pragma once

#include "targets/gpu/codegen/translation.hpp"

namespace stanpede::targets::gpu {

// In bytes. All but the data are for each chain.
struct Footprint {
  int64_t data = kElementBytes;
  int64_t work = kElementBytes;
  int64_t in = kElementBytes;
  int64_t out = kElementBytes;
  int tile = 1;  // chains run, and take memory, in multiples of this

  // Grows to serve the translation too, in its turn.
  void cover(const Translation& translation);
  int64_t bytes_for(int chains) const { return data + ((work + in + out) * chains); }
};

class Budget {
 public:
  Budget(const DeviceInfo& device, const CompileOptions& options);

  int64_t bytes() const { return bytes_; }
  // For each of `copies` of the footprint. 0 if not even one tile fits.
  int chains_at_once(const Footprint& footprint, int copies = 1) const;
  // Throws the DeviceError that says what is needed and what there is.
  [[noreturn]] void refuse(const Footprint& footprint, int copies, std::string_view cause) const;

 private:
  std::string device_;
  bool is_users_limit_;
  int64_t bytes_;
  int64_t largest_;
  double chains_in_time_;
};

}  // namespace stanpede::targets::gpu
