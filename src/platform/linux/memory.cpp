#include "platform/memory.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>

#include "platform/linux/cgroups.hpp"
#include "platform/system.hpp"

namespace stanpede {
namespace {

using os::Limit;

// From a line such as "VmSize: 1024 kB".
double bytes_in(const char* path, std::string_view field) {
  std::ifstream words(path);
  double kilobytes = 0;
  for (std::string word; words >> word;) {
    if (word == field && words >> kilobytes) break;
  }
  return 1024 * kilobytes;
}

double own_bytes(std::string_view field) { return bytes_in("/proc/self/status", field); }

Limit resource_limit(decltype(RLIMIT_AS) resource, std::string_view used, const char* name) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  return {static_cast<double>(limit.rlim_cur), own_bytes(used), name};
}

Limit commit_limit() {
  static const bool is_strict = std::ifstream("/proc/sys/vm/overcommit_memory").get() == '2';
  if (!is_strict) return {};
  return {bytes_in("/proc/meminfo", "CommitLimit:"), bytes_in("/proc/meminfo", "Committed_AS:"),
          "the machine's commit limit"};
}

struct sysinfo machine() {
  struct sysinfo facts{};
  sysinfo(&facts);
  return facts;
}

}  // namespace

double memory_limit() {
  return std::min(static_cast<double>(machine().totalram) * machine().mem_unit, own_quotas().memory);
}

Limit os::limit_on_mapping() {
  return std::min({resource_limit(RLIMIT_AS, "VmSize:", "`ulimit -v`"),
                   resource_limit(RLIMIT_DATA, "VmData:", "`ulimit -d`"), commit_limit()});
}

Limit os::limit_on_filling() {
  const double swap = static_cast<double>(machine().totalswap) * machine().mem_unit;
  return {memory_limit() + swap, own_bytes("RssAnon:") + own_bytes("VmSwap:"),
          memory_limit() == own_quotas().memory ? "the job's quota" : "this machine"};
}

void os::limit_arenas(double bytes) {
  constexpr double kArena = 64 << 20;  // glibc makes one for each thread
  mallopt(M_ARENA_MAX, static_cast<int>(std::clamp(bytes / kArena, 1.0, 1e3)));
}

}  // namespace stanpede
