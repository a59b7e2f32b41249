// Between our UTF-8 and Windows's UTF-16.
#pragma once

#include <string>
#include <string_view>

namespace stanpede::windows {

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);

}  // namespace stanpede::windows
