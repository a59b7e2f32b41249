#include "support/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <fstream>
#include <vector>

namespace stanpede {
namespace {

// Address space only: a page is not taken until it is touched.
constexpr size_t kWantedStackBytes = size_t{512} << 20U;
constexpr size_t kLeastStackBytes = size_t{8} << 20U;

struct Job {
  const std::function<void(int)>* work;
  int index;
  std::exception_ptr failure;
};

void* run_job(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  try {
    (*job.work)(job.index);
  } catch (...) {
    job.failure = std::current_exception();
  }
  return nullptr;
}

// Settles for a smaller stack where address space is rationed.
bool start(pthread_t& thread, Job& job) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  bool started = false;
  for (size_t bytes = kWantedStackBytes; !started && bytes >= kLeastStackBytes; bytes /= 4) {
    pthread_attr_setstacksize(&attributes, bytes);
    started = pthread_create(&thread, &attributes, run_job, &job) == 0;
  }
  pthread_attr_destroy(&attributes);
  return started;
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = static_cast<int>(std::min<double>(cores, std::ceil(quota / period)));
  }
  return std::max(cores, 1);
}

void run_on_threads(int count, const std::function<void(int)>& work) {
  std::vector<Job> jobs(count);
  std::vector<pthread_t> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    jobs[index] = {&work, index, nullptr};
    if (pthread_t thread{}; start(thread, jobs[index])) {
      threads.push_back(thread);
    } else {
      run_job(&jobs[index]);  // the system has no more threads to give
    }
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  for (const Job& job : jobs) {
    if (job.failure) std::rethrow_exception(job.failure);
  }
}

}  // namespace stanpede
