#include "platform/linux/cgroups.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

namespace stanpede {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& list, const std::string& name) {
  return (',' + list + ',').find(',' + name + ',') != std::string::npos;
}

// In the hierarchy of a version 1 controller or, for "", in that of version 2.
fs::path own_group(const fs::path& root, const std::string& controller) {
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    if (lists(controllers, controller)) return group;
  }
  return {};
}

// Those of the process's group and of its ancestors, as far as they are mounted. A container often has only
// its own group mounted.
std::vector<fs::path> folders_of(const fs::path& root, const std::string& controller) {
  const fs::path group = own_group(root, controller);
  std::vector<fs::path> folders;
  std::ifstream lines(root / "proc/self/mountinfo");
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string skipped, top, place, type, options;
    fields >> skipped >> skipped >> skipped >> top >> place;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(options, controller)) continue;
    const fs::path below = group.lexically_relative(top);
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / fs::path(place).relative_path());
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

// "max" and -1 stand for no limit.
double limit_in(const fs::path& path) {
  double limit = 0;
  return std::ifstream(path) >> limit && limit > 0 ? limit : HUGE_VAL;
}

double cores_of(std::istream& quota_file, std::istream& period_file) {
  double quota = 0;
  double period = 0;
  return quota_file >> quota && period_file >> period && quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

}  // namespace

Quotas read_quotas(const std::string& root) {
  Quotas least;
  for (const fs::path& folder : folders_of(root, "")) {
    std::ifstream both(folder / "cpu.max");
    least.cores = std::min(least.cores, cores_of(both, both));
    least.memory = std::min(least.memory, limit_in(folder / "memory.max"));
  }
  for (const fs::path& folder : folders_of(root, "cpu")) {
    std::ifstream quota(folder / "cpu.cfs_quota_us");
    std::ifstream period(folder / "cpu.cfs_period_us");
    least.cores = std::min(least.cores, cores_of(quota, period));
  }
  for (const fs::path& folder : folders_of(root, "memory"))
    least.memory = std::min(least.memory, limit_in(folder / "memory.limit_in_bytes"));
  return least;
}

const Quotas& own_quotas() {
  static const Quotas quotas = read_quotas("/");
  return quotas;
}

}  // namespace stanpede
