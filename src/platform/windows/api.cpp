#include "platform/windows/api.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace stanpede {

Descriptor::~Descriptor() {
  if (number_ < 0) return;
  const DWORD earlier = GetLastError();
  CloseHandle(windows::handle_of(*this));
  SetLastError(earlier);
}

namespace windows {
namespace {

constexpr std::wstring_view kLong = LR"(\\?\)";
constexpr std::wstring_view kLongShare = LR"(\\?\UNC\)";

class Errors : public std::error_category {
  const char* name() const noexcept override { return "Windows"; }

  std::string message(int code) const override {
    switch (code) {
      case ERROR_FILE_NOT_FOUND:
      case ERROR_PATH_NOT_FOUND: return "No such file or directory";
      case ERROR_SHARING_VIOLATION: return "Another program has it open. Close that, and try again.";
      case ERROR_BAD_EXE_FORMAT: return "It is damaged, or not for 64-bit Windows";
      default: break;
    }
    std::array<wchar_t, 512> text{};
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0, text.data(),
                   text.size(), nullptr);
    const std::string words = narrow(text.data());
    return words.empty() ? "error " + std::to_string(code)
                         : words.substr(0, words.find_last_not_of(". \r\n") + 1);
  }
};

}  // namespace

std::wstring wide(std::string_view text) {
  std::wstring units(text.size(), 0);
  const int size = static_cast<int>(text.size());
  units.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, units.data(), size));
  return units;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), 0);
  const int size = static_cast<int>(text.size());
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data(), 3 * size, nullptr, nullptr));
  return bytes;
}

std::wstring wide_path(const std::string& path) {
  constexpr size_t kLongestFolder = MAX_PATH - 13;
  const std::wstring given = wide(path);
  const std::wstring whole = filled_by(
      [&](wchar_t* text, DWORD room) { return GetFullPathNameW(given.c_str(), room, text, nullptr); });
  if (whole.size() <= kLongestFolder || whole.starts_with(kLong)) return whole;
  return whole.starts_with(LR"(\\)") ? std::wstring(kLongShare) + whole.substr(2)
                                     : std::wstring(kLong) + whole;
}

std::string narrow_path(std::wstring_view path) {
  if (path.starts_with(kLongShare)) return R"(\\)" + narrow(path.substr(kLongShare.size()));
  const bool has_drive = path.starts_with(kLong) && path.substr(kLong.size()).find(L':') == 1;
  return narrow(path.substr(has_drive ? kLong.size() : 0));
}

std::error_code error_from(DWORD code) {
  static const Errors& errors = *new Errors;
  return {static_cast<int>(code), errors};
}

Descriptor open_file(const std::string& path, DWORD access, DWORD creation, SECURITY_ATTRIBUTES* security) {
  return owning(CreateFileW(wide_path(path).c_str(), access,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, security, creation,
                            FILE_ATTRIBUTE_NORMAL | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

bool write_all(HANDLE file, std::string_view bytes) {
  constexpr size_t kMostAtOnce = 1 << 24;
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    if (!WriteFile(file, bytes.data(), std::min(bytes.size(), kMostAtOnce), &written, nullptr)) return false;
  }
  return true;
}

bool move_over(const std::string& from, const std::string& to) {
  const std::wstring name = wide_path(to);
  if (MoveFileExW(wide_path(from).c_str(), name.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
    return true;
  const DWORD cause = GetLastError();
  constexpr DWORD kReplaceAsOnPosix = 3;
  std::vector<std::byte> memory(sizeof(FILE_RENAME_INFO) + (name.size() * sizeof(wchar_t)));
  auto* renaming = reinterpret_cast<FILE_RENAME_INFO*>(memory.data());
  std::memcpy(renaming, &kReplaceAsOnPosix, sizeof(DWORD));
  renaming->FileNameLength = name.size() * sizeof(wchar_t);
  name.copy(renaming->FileName, name.size());
  const Descriptor file = open_file(from, DELETE, OPEN_EXISTING);
  if (file && SetFileInformationByHandle(handle_of(file), FileRenameInfoEx, renaming, memory.size()))
    return true;
  SetLastError(cause);
  return false;
}

}  // namespace windows
}  // namespace stanpede
