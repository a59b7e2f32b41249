// Where vendors' libraries are on this machine, found without help from the environment.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/shared_library.hpp"

namespace stanpede::targets {

// Where messages advise a user without admin rights to put pip's packages. Each command gets a folder of
// its own in it, since `pip --upgrade --target` replaces all of NVIDIA's packages that are there.
inline constexpr const char* kOwnLibraryFolder = "~/.local/lib/stanpede";

enum class Places : bool { Drivers, Toolkits };

// What is worth passing to SharedLibrary::open, best first: the bare name, and the files of that name.
std::vector<std::string> possible_paths(const std::string& name, Places places);

struct LibrarySearch {
  std::optional<SharedLibrary> library;
  std::string fault;  // why a file that is there does not load
};
LibrarySearch search_for_library(const std::string& name, Places places);

bool is_wsl();
// By the PCI bus, so whether or not a driver is installed.
bool has_nvidia_card();

}  // namespace stanpede::targets
