#include "platform/shared_library.hpp"

#include <algorithm>
#include <bit>

#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/windows/api.hpp"

namespace stanpede {

using namespace windows;

namespace {

// Drivers and threads may outlive the host's last use of this library, so it is never unloaded.
const HMODULE kOwnModule = [] {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&kOwnModule), &module);
  return module;
}();

thread_local std::string failure;

std::string describe_failure(const std::string& path, DWORD cause) {
  const std::string system = narrow(filled_by(GetSystemDirectoryW));
  const std::string file = folder_part(path).empty() ? join_path(system, path) : path;
  if (!is_plain_file(file)) return path + ": " + error_from(ERROR_FILE_NOT_FOUND).message();
  return file + ": " +
         (cause == ERROR_MOD_NOT_FOUND ? "A library that it needs is missing" : error_from(cause).message());
}

// Adds the paths that match `rest` within `start`.
void add_matches(const std::string& start, std::string_view rest, std::vector<std::string>& paths) {
  const size_t wild = rest.find_first_of("*?");
  if (wild == std::string_view::npos) {
    if (const std::string path = start + std::string(rest); path_exists(path))
      paths.push_back(absolute_path(path));
    return;
  }
  const size_t end = std::min(rest.find_first_of(kSeparators, wild), rest.size());
  const std::string pattern = start + std::string(rest.substr(0, end));
  for_each_match(pattern, [&](const std::string& name, const auto& /*facts*/) {
    add_matches(folder_part(pattern) + name, rest.substr(end), paths);
  });
}

}  // namespace

// A bare name is sought only in System32: Windows's usual search takes in the current folder.
std::optional<SharedLibrary> SharedLibrary::open(const std::string& path) {
  const bool is_bare = folder_part(path).empty();
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);  // or a damaged file opens a dialogue
  const HMODULE module =
      LoadLibraryExW((is_bare ? wide(path) : wide_path(path)).c_str(), nullptr,
                     LOAD_LIBRARY_SEARCH_SYSTEM32 | (is_bare ? 0 : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR));
  const DWORD cause = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (module != nullptr) return SharedLibrary(path, module);
  failure = describe_failure(path, cause);
  return std::nullopt;
}

std::string SharedLibrary::last_failure() { return failure; }

void* SharedLibrary::find(const char* name) const {
  return std::bit_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  const bool has_variable = pattern.starts_with('$') || pattern.starts_with('~');
  const size_t end = has_variable ? std::min(pattern.find_first_of(kSeparators), pattern.size()) : 0;
  const std::string start =
      has_variable ? environment(pattern.starts_with('~') ? "USERPROFILE" : pattern.substr(1, end - 1)) : "";
  std::vector<std::string> paths;
  if (!has_variable || !start.empty()) add_matches(start, std::string_view(pattern).substr(end), paths);
  std::ranges::sort(paths);
  return paths;
}

std::string own_code_path() {
  return narrow_path(
      filled_by([](wchar_t* text, DWORD room) { return GetModuleFileNameW(kOwnModule, text, room); }));
}

// No name can hold a character that a pattern would read otherwise.
std::string own_folder_pattern() { return folder_part(own_code_path()) + "."; }

}  // namespace stanpede
