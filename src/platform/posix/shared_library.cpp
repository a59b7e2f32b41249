#include "platform/shared_library.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <cstdlib>

namespace stanpede {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(path, handle);
}

std::string SharedLibrary::last_failure() {
  const char* reason = dlerror();
  return reason != nullptr ? reason : "";
}

void* SharedLibrary::find(const char* name) const { return dlsym(handle_, name); }

std::vector<std::string> paths_matching(const std::string& pattern) {
  std::string expanded = pattern;
  if (pattern.starts_with('$')) {
    const size_t end = pattern.find('/');
    const char* value = std::getenv(pattern.substr(1, end - 1).c_str());
    if (value == nullptr || *value == '\0') return {};
    expanded.replace(0, end, value);
  }
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(expanded.c_str(), GLOB_TILDE, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

std::string own_folder_pattern() {
  const std::string path = own_code_path();
  std::string pattern;
  for (const char letter : path.substr(0, path.rfind('/'))) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace stanpede
