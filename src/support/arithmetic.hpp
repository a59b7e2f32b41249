#pragma once

#include <cstdint>

namespace stanpede {

// For a count that is not negative, and a positive divisor.
constexpr int64_t divide_up(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

}  // namespace stanpede
