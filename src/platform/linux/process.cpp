// This process's cores and threads, and its parent.
#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <new>

#include "platform/linux/cgroups.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace stanpede {
namespace {

int cores_of(pid_t process) {
  cpu_set_t allowed;
  return sched_getaffinity(process, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

}  // namespace

int available_cores() {
  return static_cast<int>(std::clamp<double>(std::ceil(own_quotas().cores), 1, std::max(cores_of(0), 1)));
}

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

std::string os::program_file() { return "/proc/self/exe"; }

std::string os::allowed_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return {reinterpret_cast<const char*>(&allowed), sizeof allowed};
}

int os::own_core_count() { return cores_of(0); }

int os::parents_core_count() { return cores_of(getppid()); }

std::optional<std::vector<std::string>> os::parents_environment() {
  std::ifstream file(fmt::format("/proc/{}/environ", getppid()));
  if (!file.is_open()) return std::nullopt;
  std::vector<std::string> settings;
  for (std::string setting; std::getline(file, setting, '\0');) settings.push_back(setting);
  return settings;
}

uint32_t os::coarse_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

std::span<const std::byte> os::thread_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) throw std::bad_alloc();
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<const std::byte*>(lowest), size};
}

}  // namespace stanpede
