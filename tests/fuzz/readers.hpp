// Each reader of users' bytes, for the fuzzer and for the test that replays what it has found.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace stanpede::fuzz {

// A reader returns whether it accepted the bytes. Anything but that, or a refusal with a message, is a bug.
using Reader = std::function<bool(std::string_view)>;

// By the name of their folder under samples/.
const std::map<std::string, Reader>& readers();

}  // namespace stanpede::fuzz
