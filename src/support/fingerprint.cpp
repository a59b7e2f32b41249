#include "support/fingerprint.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

namespace stanpede {

std::string fingerprint(std::string_view bytes) {
  const XXH128_hash_t sum = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", sum.high64, sum.low64);
}

}  // namespace stanpede
