#include "platform/memory.hpp"

#include <malloc.h>

#include <algorithm>

#include "platform/raw_memory.hpp"
#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace stanpede {
namespace {

MEMORYSTATUSEX machine() {
  MEMORYSTATUSEX facts{.dwLength = sizeof facts};
  GlobalMemoryStatusEx(&facts);
  return facts;
}

// Containers and schedulers set it.
double quota_of_job() {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  if (!QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr))
    return HUGE_VAL;
  const auto limit = [&](DWORD flag, size_t bytes) {
    return (job.BasicLimitInformation.LimitFlags & flag) != 0 ? static_cast<double>(bytes) : HUGE_VAL;
  };
  return std::min(limit(JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit),
                  limit(JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit));
}

}  // namespace

double memory_limit() { return std::min(static_cast<double>(machine().ullTotalPhys), quota_of_job()); }

// Windows does not ration address space.
os::Limit os::limit_on_mapping() { return {}; }

// Windows grants no more than it can fill, so what is in use need not be counted.
os::Limit os::limit_on_filling() {
  return std::min(Limit{static_cast<double>(machine().ullTotalPageFile), 0, "this machine"},
                  Limit{quota_of_job(), 0, "the job's quota"});
}

void os::limit_arenas(double /*bytes*/) {}

// Huge pages would need an administrator.
RawMemory::RawMemory(size_t size) {
  size = round_up(std::max<size_t>(size, 1), kCacheLine);
  check_room_for(static_cast<double>(size));
  bytes_.reset(static_cast<std::byte*>(_aligned_malloc(size, kCacheLine)));
  if (!bytes_) throw AllocationFailure(static_cast<double>(size));
}

void RawMemory::Free::operator()(std::byte* bytes) const { _aligned_free(bytes); }

void advise_huge_pages(void* /*start*/, size_t /*size*/) {}

}  // namespace stanpede
