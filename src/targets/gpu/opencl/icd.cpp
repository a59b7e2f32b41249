#include "targets/gpu/opencl/icd.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "platform/files.hpp"
#include "support/errors.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets::opencl {
namespace {

constexpr std::array kIcdFiles = {"/etc/OpenCL/vendors/*.icd", "/usr/local/etc/OpenCL/vendors/*.icd",
                                  "~/.local/etc/OpenCL/vendors/*.icd",
                                  "$CONDA_PREFIX/etc/OpenCL/vendors/*.icd"};
constexpr std::array kUsualDrivers = {"libnvidia-opencl.so.1", "libamdocl64.so", "libigdrcl.so"};

// NVIDIA's driver asks for these by bare name, which the system finds only if they are already loaded.
constexpr std::array kNvidiaHelpers = {"libcuda.so.1", "libnvidia-ptxjitcompiler.so.1",
                                       "libnvidia-nvvm.so.4"};

using Platforms = std::vector<cl_platform_id>;
using ListPlatforms = cl_int(CL_API_CALL*)(cl_uint, cl_platform_id*, cl_uint*);

Platforms listed_by(ListPlatforms list) {
  cl_uint count = 0;
  if (list == nullptr || list(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  Platforms found(count);
  return list(count, found.data(), nullptr) == CL_SUCCESS ? found : Platforms();
}

std::vector<std::string> installed_drivers() {
  std::vector<std::string> names;
  for (const char* pattern : kIcdFiles) {
    for (const std::string& file : paths_matching(pattern)) names.push_back(library_named_in(file));
  }
  names.insert(names.end(), kUsualDrivers.begin(), kUsualDrivers.end());
  return names;
}

// Every handle starts with its driver's table of functions, through which the loader passes calls on. So it
// serves platforms that it did not list, unless the table has the tag by which a driver asks it for more.
bool serves_without_listing(cl_platform_id platform) {
  constexpr uint64_t kSecondGeneration = 0x4F50454E434C3331;  // CL_ICD2_TAG_KHR
  return **reinterpret_cast<const uint64_t* const*>(platform) != kSecondGeneration;
}

Platforms platforms_of(const SharedLibrary& driver) try {
  if (const size_t name = driver.path().rfind("/libnvidia-"); name != std::string::npos) {
    for (const char* helper : kNvidiaHelpers)
      SharedLibrary::open(join_path(driver.path().substr(0, name), helper));
  }
  void*(CL_API_CALL * find_function)(const char*) = nullptr;
  driver.bind(find_function, "clGetExtensionFunctionAddress");
  return listed_by(reinterpret_cast<ListPlatforms>(find_function("clIcdGetPlatformIDsKHR")));
} catch (const DeviceError&) {
  return {};  // it is no OpenCL driver
}

// "libpocl" for "/usr/lib/libpocl.so.2".
std::string family_of(const std::string& library) {
  const std::string name(name_part(library));
  return name.substr(0, name.find('.'));
}

Platforms find_platforms() {
  Platforms all = listed_by(api().clGetPlatformIDs);
  if (kIsWindows) return all;                                 // its registry lists every driver
  if (std::getenv("OCL_ICD_VENDORS") != nullptr) return all;  // the user has chosen
  std::set<std::string> families;                             // two builds of one driver may clash
  for (const std::string& name : installed_drivers()) {
    if (name.empty() || families.contains(family_of(name))) continue;
    const std::optional<SharedLibrary> driver = search_for_library(name, Places::Drivers).library;
    if (!driver) continue;
    families.insert(family_of(name));
    for (cl_platform_id platform : platforms_of(*driver)) {
      if (std::ranges::count(all, platform) == 0 && serves_without_listing(platform)) all.push_back(platform);
    }
  }
  return all;
}

}  // namespace

const std::vector<cl_platform_id>& platforms() {
  static const Platforms all = find_platforms();
  return all;
}

std::string library_named_in(const std::string& icd_file) try {
  const std::string text = read_text_file(icd_file);
  return text.substr(0, text.find_last_not_of(" \r\n") + 1);
} catch (const InputError&) {
  return {};
}

}  // namespace stanpede::targets::opencl
