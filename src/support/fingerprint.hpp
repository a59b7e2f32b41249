#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stanpede {

inline constexpr size_t kFingerprintLength = 32;

// XXH3's 128 bits in hexadecimal. Files keep these, so the function must never change.
std::string fingerprint(std::string_view bytes);

inline std::string_view raw_bytes(std::span<const double> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

}  // namespace stanpede
