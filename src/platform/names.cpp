#include "platform/names.hpp"

#include "platform/files.hpp"

namespace stanpede {
namespace {

bool has_drive(std::string_view path) { return kIsWindows && path.size() >= 2 && path[1] == ':'; }

size_t start_of_name(std::string_view path) {
  const size_t start = path.find_last_of(kSeparators) + 1;
  return start == 0 && has_drive(path) ? 2 : start;
}

}  // namespace

std::string folder_part(std::string_view path) { return std::string(path.substr(0, start_of_name(path))); }

std::string_view name_part(std::string_view path) { return path.substr(start_of_name(path)); }

std::string library_file(std::string_view name) {
  return (kIsWindows ? "" : "lib") + std::string(name) + kLibraryEnding;
}

// It keeps to the separator that the folder has.
std::string join_path(const std::string& folder, const std::string& name) {
  if (name.find_first_of(kSeparators) == 0 || has_drive(name)) return name;
  if (name_part(folder).empty()) return folder + name;
  const size_t last = folder.find_last_of(kSeparators);
  return folder + (last == std::string::npos ? kSeparators.back() : folder[last]) + name;
}

std::string file_stem(const std::string& path) {
  const std::string_view name = name_part(path);
  const size_t dot = name.rfind('.');
  return std::string(dot == 0 || name == ".." ? name : name.substr(0, dot));
}

}  // namespace stanpede
