// Quantities in words, for messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stanpede {

// "1 chain", "4 chains".
std::string count_of(int64_t count, std::string_view noun);

// "12.3 us", "4.5 s", "3 min 20 s", "2 h 05 min".
std::string describe_duration(double seconds);

// "12 KB", "345 MB", "6.7 GB".
std::string describe_bytes(double bytes);

}  // namespace stanpede
