#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "platform/shared_library.hpp"

namespace stanpede {

std::string own_code_path() {
  Dl_info symbol{};
  link_map* file = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_code_path), &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP);
  std::array<char, PATH_MAX> resolved{};
  const bool is_module = file != nullptr && *file->l_name != '\0';
  if (realpath(is_module ? file->l_name : "/proc/self/exe", resolved.data()) == nullptr)
    return "/usr/bin/stanpede";
  return resolved.data();
}

}  // namespace stanpede
