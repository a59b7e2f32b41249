// Where vendors' libraries are on this machine, found without help from the environment.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/names.hpp"
#include "platform/shared_library.hpp"

namespace stanpede::targets {

inline constexpr const char* kCudaDriver = kIsWindows ? "nvcuda.dll" : "libcuda.so.1";
inline constexpr const char* kNvml = kIsWindows ? "nvml.dll" : "libnvidia-ml.so.1";
inline constexpr const char* kOpenClLoader = kIsWindows ? "OpenCL.dll" : "libOpenCL.so.1";
inline constexpr const char* kClblast = kIsWindows ? "clblast.dll" : "libclblast.so.1";

inline constexpr const char* kWhereCardsHide = kIsWindows
                                                   ? "Check in Device Manager that it is enabled, and that a "
                                                     "laptop is not set to integrated graphics only."
                                                   : "On a cluster, ask for one, as with `--gres=gpu:1`.";

// The command by which a user without admin rights puts pip's packages where they are found. Each command
// needs a `folder` of its own, since `pip --upgrade --target` replaces all of NVIDIA's packages that are
// there.
std::string pip_command(const std::string& folder, const std::vector<std::string>& packages);

enum class Places : bool { Drivers, Toolkits };

// What is worth passing to SharedLibrary::open, best first: the bare name, and the files of that name.
std::vector<std::string> possible_paths(const std::string& name, Places places);

struct LibrarySearch {
  std::optional<SharedLibrary> library;
  std::string fault;  // why a file that is there does not load
};
LibrarySearch search_for_library(const std::string& name, Places places);

bool is_wsl();
// On Linux, by the PCI bus, so whether or not a driver is installed.
bool has_nvidia_card();

}  // namespace stanpede::targets
