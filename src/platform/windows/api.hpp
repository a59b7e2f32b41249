// Windows's own calls, with our paths, errors and descriptors.
#pragma once

#define NTDDI_VERSION 0x0A000006  // Windows 10, 1809
#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

#include "platform/descriptor.hpp"
#include "platform/windows/text.hpp"

namespace stanpede::windows {

// Whole, and in the form that has no limit on its length if it is long.
std::wstring wide_path(const std::string& path);
// Without that form's prefix.
std::string narrow_path(std::wstring_view path);

// Its message is UTF-8.
std::error_code error_from(DWORD code);
inline std::error_code last_error() { return error_from(GetLastError()); }

// For a call that fills a buffer of so many characters, and gives no less than that if it needs more.
std::wstring filled_by(const auto& call) {
  for (std::wstring text(MAX_PATH, 0);; text.resize(2 * text.size())) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return text.substr(0, length);
  }
}

inline Descriptor owning(HANDLE handle) { return Descriptor(handle == nullptr ? -1 : HandleToLong(handle)); }
inline HANDLE handle_of(const Descriptor& file) { return LongToHandle(file.get()); }

// Others may meanwhile do anything with the file, as on POSIX.
Descriptor open_file(const std::string& path, DWORD access, DWORD creation,
                     SECURITY_ATTRIBUTES* security = nullptr);
bool write_all(HANDLE file, std::string_view bytes);

// One try. Where the file system allows, those who have `to` open keep its old contents.
bool move_over(const std::string& from, const std::string& to);

// Calls `visit` with the data of each name that matches the last part of the pattern.
bool for_each_match(const std::string& pattern, const auto& visit) {
  WIN32_FIND_DATAW found;
  const HANDLE search = FindFirstFileW(wide_path(pattern).c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) return GetLastError() == ERROR_FILE_NOT_FOUND;
  do {
    if (const std::string name = narrow(found.cFileName); name != "." && name != "..") visit(name, found);
  } while (FindNextFileW(search, &found));
  FindClose(search);
  return true;
}

constexpr uint64_t joined(DWORD high, DWORD low) { return (uint64_t{high} << 32U) | low; }

}  // namespace stanpede::windows
