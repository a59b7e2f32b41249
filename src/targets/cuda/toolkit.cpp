#include "targets/cuda/toolkit.hpp"

#include "targets/installation.hpp"

namespace stanpede::targets::cuda {

std::optional<SharedLibrary> open_toolkit_library(const std::string& name) {
  return search_for_library(name, Places::Toolkits).library;
}

}  // namespace stanpede::targets::cuda
