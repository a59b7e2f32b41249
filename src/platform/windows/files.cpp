#include "platform/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>

#include <ext/stdio_filebuf.h>
#include <istream>
#include <random>

#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/safe_files.hpp"
#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace stanpede {

using namespace windows;

namespace {

[[noreturn]] void fail(std::string_view verb, const std::string& path, std::error_code cause = last_error()) {
  os::fail(verb, path, cause);
}

DWORD attributes_of(const std::string& path) { return GetFileAttributesW(wide_path(path).c_str()); }

// Virus scanners, indexers and backups open each new file for a moment, and lock everyone else out. A file
// that they hold refuses to be replaced, and one that is being removed to be opened, as if for lack of
// rights.
bool patiently(const std::string& path, const auto& attempt) {
  constexpr DWORD kPause = 20;
  constexpr DWORD kPatience = 5000;
  for (DWORD waited = 0; !attempt(); waited += kPause) {
    const DWORD cause = GetLastError();
    const DWORD kind = attributes_of(path);
    const bool may_pass = cause == ERROR_SHARING_VIOLATION ||
                          (cause == ERROR_ACCESS_DENIED &&
                           (kind == INVALID_FILE_ATTRIBUTES
                                ? waited < kPatience / 10
                                : (kind & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) == 0));
    SetLastError(cause);
    if (!may_pass || waited >= kPatience) return false;
    Sleep(kPause);
  }
  return true;
}

Descriptor open_or_fail(const std::string& path, DWORD access, DWORD creation) {
  Descriptor file;
  if (!patiently(path, [&] { return static_cast<bool>(file = open_file(path, access, creation)); }))
    fail(access == GENERIC_READ ? "read" : "write", path);
  return file;
}

bool seek(const Descriptor& file, int64_t offset) {
  return offset == 0 || SetFilePointerEx(handle_of(file), {.QuadPart = offset}, nullptr, FILE_BEGIN);
}

void write_in_mode(const std::string& path, std::string_view text, DWORD access, DWORD creation,
                   int64_t offset = 0) {
  const Descriptor file = open_or_fail(path, access, creation);
  if (!seek(file, offset) || !write_all(handle_of(file), text)) fail("write", path);
}

std::optional<BY_HANDLE_FILE_INFORMATION> facts_of(const Descriptor& file) {
  BY_HANDLE_FILE_INFORMATION facts;
  return file && GetFileInformationByHandle(handle_of(file), &facts) ? std::optional(facts) : std::nullopt;
}

// Not of a device, such as NUL. Merely to open a pipe would use it up.
std::optional<BY_HANDLE_FILE_INFORMATION> facts_of(const std::string& path) {
  if (wide_path(path).starts_with(LR"(\\.\)")) return std::nullopt;
  return facts_of(open_file(path, 0, OPEN_EXISTING));
}

bool are_one(const std::optional<BY_HANDLE_FILE_INFORMATION>& a,
             const std::optional<BY_HANDLE_FILE_INFORMATION>& b) {
  return a && b && a->dwVolumeSerialNumber == b->dwVolumeSerialNumber &&
         a->nFileIndexHigh == b->nFileIndexHigh && a->nFileIndexLow == b->nFileIndexLow;
}

// std::ifstream would keep others from replacing the file.
class InputFile : public std::istream {
 public:
  explicit InputFile(int number) : std::istream(nullptr), buffer_(number, in | binary, kBuffer) {
    rdbuf(&buffer_);
  }

 private:
  static constexpr size_t kBuffer = 8 << 10;
  __gnu_cxx::stdio_filebuf<char> buffer_;
};

}  // namespace

void write_file(const std::string& path, std::string_view text) {
  write_in_mode(path, text, GENERIC_WRITE, CREATE_ALWAYS);
}
void create_new_file(const std::string& path, std::string_view text) {
  write_in_mode(path, text, GENERIC_WRITE, CREATE_NEW);
}
void append_to_file(const std::string& path, std::string_view text) {
  write_in_mode(path, text, FILE_APPEND_DATA, OPEN_ALWAYS);
}
void overwrite_part_of_file(const std::string& path, int64_t offset, std::string_view text) {
  write_in_mode(path, text, GENERIC_WRITE, OPEN_EXISTING, offset);
}

void truncate_file(const std::string& path, uint64_t size) {
  const Descriptor file = open_or_fail(path, GENERIC_WRITE, OPEN_EXISTING);
  if (!seek(file, static_cast<int64_t>(size)) || !SetEndOfFile(handle_of(file))) fail("shorten", path);
}

void copy_file(const std::string& from, const std::string& to) {
  if (!patiently(to, [&] { return CopyFileW(wide_path(from).c_str(), wide_path(to).c_str(), TRUE); }))
    fail("write", to);
}

void remove_file(const std::string& path) {
  if (!path_exists(path)) return;
  const auto remove = is_folder(path) ? RemoveDirectoryW : DeleteFileW;
  if (!patiently(path,
                 [&] { return remove(wide_path(path).c_str()) || GetLastError() == ERROR_FILE_NOT_FOUND; }))
    fail("remove", path);
}

bool path_exists(const std::string& path) { return attributes_of(path) != INVALID_FILE_ATTRIBUTES; }

bool is_folder(const std::string& path) {
  const DWORD kind = attributes_of(path);
  return kind != INVALID_FILE_ATTRIBUTES && (kind & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

bool is_plain_file(const std::string& path) { return os::file_size(path).has_value(); }

bool make_folder(const std::string& path) {
  if (is_folder(path)) return false;
  const std::string whole = absolute_path(path);
  const std::string parent = folder_part(whole.substr(0, whole.find_last_not_of(kSeparators) + 1));
  if (parent.size() < whole.size() && !parent.empty() && !path_exists(parent)) make_folder(parent);
  if (CreateDirectoryW(wide_path(path).c_str(), nullptr)) return true;
  const std::error_code cause = last_error();
  if (!is_folder(path)) fail("make the folder", path, cause);
  return false;
}

std::string without_links(const std::string& path) {
  const DWORD kind = attributes_of(path);
  const bool is_link = kind != INVALID_FILE_ATTRIBUTES && (kind & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
  return is_link && is_plain_file(path) ? os::resolved(path) : path;
}

std::string absolute_path(const std::string& path) { return narrow_path(wide_path(path)); }

bool is_same_file(const std::string& one, const std::string& other) {
  return are_one(facts_of(one), facts_of(other));
}

// A program that is running cannot be replaced, but it can be renamed. The next call removes it.
void publish_file(const std::string& path, std::string_view text, Runs runs) {
  const std::string folder = folder_part(path);
  const std::string draft = fmt::format("{}.stanpede-{:x}", folder, std::random_device()());
  Descriptor file = open_file(draft, GENERIC_WRITE, CREATE_NEW);
  const bool written = file && write_all(handle_of(file), text);
  file = Descriptor();
  const auto put_in_place = [&] {
    return move_over(draft, path) || (runs == Runs::Yes && is_plain_file(path) &&
                                      move_over(path, draft + ".old") && move_over(draft, path));
  };
  if (!written || !patiently(path, put_in_place)) {
    const std::error_code cause = last_error();
    os::try_to_remove(draft);
    fail("write", path, cause);
  }
  for_each_match(folder + ".stanpede-*.old",
                 [&](const std::string& name, const auto& /*facts*/) { os::try_to_remove(folder + name); });
}

// A folder cannot be flushed. move_over waits for the disk by itself.
void sync_file(const std::string& path) {
  if (!is_plain_file(path) && path_exists(path)) return;
  const Descriptor file = open_or_fail(path, GENERIC_WRITE, OPEN_EXISTING);
  if (!FlushFileBuffers(handle_of(file)) && GetLastError() != ERROR_INVALID_FUNCTION) fail("write", path);
}

void rename_file(const std::string& from, const std::string& to) {
  if (patiently(to, [&] { return move_over(from, to); })) return;
  const DWORD cause = GetLastError();
  const bool is_held =
      cause == ERROR_ACCESS_DENIED && is_plain_file(to) && (attributes_of(to) & FILE_ATTRIBUTE_READONLY) == 0;
  fail("write", to, error_from(is_held ? ERROR_SHARING_VIOLATION : cause));
}

std::unique_ptr<std::istream> os::open_bytes(const std::string& path) {
  if (path == "/dev/stdin") {
    _setmode(0, _O_BINARY);
    return std::make_unique<InputFile>(_dup(0));
  }
  // A fit may have more chains than the 512 files that C's library allows at first.
  [[maybe_unused]] static const int most_files = _setmaxstdio(2048);
  Descriptor file = open_or_fail(path, GENERIC_READ, OPEN_EXISTING);
  const int number = _open_osfhandle(file.get(), _O_RDONLY | _O_BINARY);
  if (number < 0) fail("read", path, error_from(ERROR_TOO_MANY_OPEN_FILES));
  file.release();
  return std::make_unique<InputFile>(number);
}

std::vector<std::string> os::names_in(const std::string& folder) {
  std::vector<std::string> names;
  const auto keep = [&](const std::string& name, const auto& /*facts*/) { names.push_back(name); };
  if (!for_each_match(join_path(folder, "*"), keep)) fail("list", folder, last_error());
  return names;
}

Descriptor os::open_or_create(const std::string& path) {
  return open_or_fail(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS);
}

std::optional<uint64_t> os::file_size(const std::string& path) {
  const auto facts = facts_of(path);
  if (!facts || (facts->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) return std::nullopt;
  return joined(facts->nFileSizeHigh, facts->nFileSizeLow);
}

std::string os::resolved(const std::string& path) {
  const Descriptor file = open_file(path, 0, OPEN_EXISTING);
  if (!file) return "";
  const std::wstring whole = filled_by(
      [&](wchar_t* text, DWORD room) { return GetFinalPathNameByHandleW(handle_of(file), text, room, 0); });
  return whole.empty() ? absolute_path(path) : narrow_path(whole);  // some drives cannot tell
}

bool os::still_lies_at(const Descriptor& file, const std::string& path) {
  return are_one(facts_of(file), facts_of(path));
}

void os::try_to_remove(const std::string& path) { DeleteFileW(wide_path(path).c_str()); }

}  // namespace stanpede
