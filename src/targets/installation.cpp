#include "targets/installation.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "platform/files.hpp"
#include "platform/private_folder.hpp"
#include "platform/programs.hpp"

namespace stanpede::targets {
namespace {

constexpr const char* kWslFolder = "/usr/lib/wsl/lib";

// clang-format off
constexpr std::array kDriverFolders = {
    "/usr/local/nvidia/lib64", "/run/opengl-driver/lib", "/.singularity.d/libs", "/opt/rocm*/lib",
    "/usr/lib/*/intel-opencl", "/usr/local/lib/intel-opencl"};

constexpr std::array kToolkitFolders = {
    "$CUDA_HOME/lib*", "$CUDA_PATH/lib*", "/usr/local/cuda*/lib*", "/usr/local/cuda*/targets/*/lib", "/opt/cuda/lib*",
    "$NVHPC_ROOT/cuda/*/lib64", "$NVHPC_ROOT/math_libs/*/lib64",
    "/opt/nvidia/hpc_sdk/*/*/cuda/*/lib64", "/opt/nvidia/hpc_sdk/*/*/math_libs/*/lib64", "/opt/rocm*/lib"};

// Each may hold conda's libraries, or a Python with pip's.
constexpr std::array kPrefixes = {
    "$CONDA_PREFIX", "$VIRTUAL_ENV", "~/.local", "~/.venv", "~/.virtualenvs/*", "/usr/local",
    "~/*conda*", "~/*forge*", "~/*mamba*", "~/.local/share/mamba", "~/.local/share/r-miniconda", "/opt/*conda*",
    "~/.conda/envs/*", "~/*conda*/envs/*", "~/*forge*/envs/*", "~/*mamba*/envs/*", "~/.local/share/mamba/envs/*",
    "/opt/*conda*/envs/*"};

constexpr std::array kWindowsPrefixes = {
    "$CONDA_PREFIX", "$VIRTUAL_ENV", "$LOCALAPPDATA/Programs/Python/Python3*", "$ProgramFiles/Python3*",
    "~/.venv", "~/.virtualenvs/*", "~/Documents/.virtualenvs/*", "~/*conda*", "~/*forge*", "~/*mamba*",
    "$LOCALAPPDATA/*conda*", "$ProgramData/*conda*",
    "~/.conda/envs/*", "~/*conda*/envs/*", "~/*forge*/envs/*", "~/*mamba*/envs/*", "$LOCALAPPDATA/*conda*/envs/*"};
// clang-format on

std::string own_library_folder() {
  return kIsWindows ? join_path(users_cache_folder(), "stanpede\\lib") : "~/.local/lib/stanpede";
}

// Drivers lie in System32, where a bare name is found.
std::vector<std::string> folders_on_windows(Places places) {
  if (places == Places::Drivers) return {"$ProgramFiles/NVIDIA Corporation/NVSMI"};
  const std::string own = own_folder_pattern();
  std::vector<std::string> folders = {own};
  // CUDA 13 has a folder for each kind of processor.
  const auto add_binaries = [&](const std::string& folder) {
    folders.insert(folders.end(), {folder + "/bin", folder + "/bin/x*64"});
  };
  add_binaries(own + "/../nvidia/*");
  add_binaries(own_library_folder() + "/*/nvidia/*");
  add_binaries("$CUDA_PATH");
  add_binaries("$ProgramFiles/NVIDIA GPU Computing Toolkit/CUDA/v*");
  add_binaries("$APPDATA/Python/Python3*/site-packages/nvidia/*");
  add_binaries(
      "$LOCALAPPDATA/Packages/PythonSoftwareFoundation.*/LocalCache/local-packages/*/site-packages/nvidia/*");
  for (const std::string prefix : kWindowsPrefixes) {
    add_binaries(prefix + "/Library");
    add_binaries(prefix + "/Lib/site-packages/nvidia/*");
  }
  for (const auto letters : std::views::split(environment("PATH"), ';')) {
    // Not the current folder, which may hold anyone's files.
    if (const std::string folder(letters.begin(), letters.end()); folder.find(":\\") == 1)
      folders.push_back(folder);
  }
  return folders;
}

std::vector<std::string> folders_of(Places places) {
  if (kIsWindows) return folders_on_windows(places);
  if (places == Places::Drivers) return {kDriverFolders.begin(), kDriverFolders.end()};
  // A wheel, an archive or a conda package may have brought libraries along.
  const std::string own = own_folder_pattern();
  std::vector<std::string> folders = {own + "/lib",
                                      own + "/../nvidia/cu*/lib",
                                      own + "/..",
                                      own + "/../lib",
                                      own_library_folder() + "/*/nvidia/cu*/lib",
                                      own_library_folder() + "/nvidia/cu*/lib"};
  folders.insert(folders.end(), kToolkitFolders.begin(), kToolkitFolders.end());
  for (const std::string prefix : kPrefixes) {
    folders.push_back(prefix + "/lib");
    folders.push_back(prefix + "/lib/python3*/*-packages/nvidia/cu*/lib");
  }
  return folders;
}

}  // namespace

std::string pip_command(const std::string& folder, const std::vector<std::string>& packages) {
  const std::string target = join_path(own_library_folder(), folder);
  const char quote = kIsWindows ? '"' : '\'';
  std::string command = "pip install --upgrade --target " + (kIsWindows ? quote + target + quote : target);
  for (const std::string& package : packages)
    command += " " + (package.ends_with('*') ? quote + package + quote : package);
  return command;
}

std::vector<std::string> possible_paths(const std::string& name, Places places) {
  if (!folder_part(name).empty()) return {name};
  // Under WSL only Windows's driver works, even if a package has installed a Linux one beside it.
  std::vector<std::string> paths;
  if (!kIsWindows) paths = paths_matching(join_path(kWslFolder, name));
  paths.push_back(name);
  for (const std::string& folder : folders_of(places)) {
    for (std::string& path : paths_matching(join_path(folder, name))) paths.push_back(std::move(path));
  }
  return paths;
}

LibrarySearch search_for_library(const std::string& name, Places places) {
  LibrarySearch search;
  for (const std::string& path : possible_paths(name, places)) {
    search.library = SharedLibrary::open(path);
    if (search.library) break;
    // The system's reason starts with the bare name only if it found no such file.
    const std::string reason = SharedLibrary::last_failure();
    if (search.fault.empty() && !reason.starts_with(name + ":")) search.fault = reason;
  }
  return search;
}

bool is_wsl() {
  return !kIsWindows && (!paths_matching("/usr/lib/wsl").empty() || !paths_matching("/dev/dxg").empty());
}

bool has_nvidia_card() {
  return std::ranges::any_of(paths_matching("/sys/bus/pci/devices/*/vendor"), [](const std::string& path) {
    return read_text_file(path).starts_with("0x10de");
  });
}

}  // namespace stanpede::targets
