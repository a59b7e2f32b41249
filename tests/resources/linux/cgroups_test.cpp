#include "platform/linux/cgroups.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace stanpede {
namespace {

namespace fs = std::filesystem;

Quotas quotas_of(const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / ("stanpede-cgroups-" + std::to_string(getpid()));
  for (const auto& [path, text] : files) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }
  const Quotas quotas = read_quotas(root);
  fs::remove_all(root);
  return quotas;
}

constexpr const char* kUnified =
    "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

TEST(Cgroups, TheTightestAncestorCountsInVersion2) {
  const Quotas quotas = quotas_of({{"proc/self/cgroup", "0::/slurm/job_7/step_0"},
                                   {"proc/self/mountinfo", kUnified},
                                   {"sys/fs/cgroup/slurm/cpu.max", "800000 100000"},
                                   {"sys/fs/cgroup/slurm/job_7/cpu.max", "250000 100000"},
                                   {"sys/fs/cgroup/slurm/job_7/memory.max", "4000000000"},
                                   {"sys/fs/cgroup/slurm/job_7/step_0/cpu.max", "max 100000"},
                                   {"sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max"},
                                   {"sys/fs/cgroup/slurm/job_8/memory.max", "1000"}});
  EXPECT_EQ(quotas.cores, 2.5);
  EXPECT_EQ(quotas.memory, 4e9);
}

TEST(Cgroups, AContainerWithItsOwnNamespace) {
  const Quotas quotas = quotas_of({{"proc/self/cgroup", "0::/"},
                                   {"proc/self/mountinfo", kUnified},
                                   {"sys/fs/cgroup/cpu.max", "200000 100000"}});
  EXPECT_EQ(quotas.cores, 2);
  EXPECT_EQ(quotas.memory, HUGE_VAL);
}

TEST(Cgroups, Version1WithTheContainersGroupOrTheRootMounted) {
  const Quotas quotas = quotas_of(
      {{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/jobs/7\n3:cpu,cpuacct:/docker/abc\n0::/"},
       {"proc/self/mountinfo",
        "40 36 0:35 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "41 36 0:36 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "42 36 0:37 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000"},
       {"sys/fs/cgroup/memory/jobs/memory.limit_in_bytes", "2000000000"},
       {"sys/fs/cgroup/memory/jobs/7/memory.limit_in_bytes", "9223372036854771712"}});
  EXPECT_EQ(quotas.cores, 3);
  EXPECT_EQ(quotas.memory, 2e9);
}

TEST(Cgroups, NoQuota) {
  const Quotas quotas =
      quotas_of({{"proc/self/cgroup", "1:cpu:/"},
                 {"proc/self/mountinfo", "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu"},
                 {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                 {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(quotas.cores, HUGE_VAL);
  EXPECT_EQ(quotas_of({}).memory, HUGE_VAL);
}

}  // namespace
}  // namespace stanpede
