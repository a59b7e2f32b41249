// Kernels and data on a device, and the memory in which they run.
#pragma once

#include "targets/gpu/codegen/translation.hpp"

namespace stanpede::targets::gpu {

struct Installation {
  Installation(std::shared_ptr<Driver> driver, const Translation& translation);

  std::shared_ptr<Driver> driver;
  std::vector<RegionCode> regions;
  std::vector<ir::SitePtr> sites;
  std::unique_ptr<Module> module;
  std::unique_ptr<Memory> data;
};

// Room for some chains to run any one region at a time.
class Workspace {
 public:
  Workspace(const Installation& installation, int slots);

  std::span<double> input(int region, int slot);
  std::span<const double> output(int region, int slot);
  void run(int region, int count);
  // Null if every check held.
  ir::SitePtr failure(int region, int slot);

 private:
  std::unique_ptr<Graph> prepare(const RegionCode& region, int count);

  const Installation& installation_;
  std::unique_ptr<Memory> work_;
  std::unique_ptr<Memory> input_;
  std::unique_ptr<Memory> output_;
  // For each region, the latest count and its graph. A fit changes the count only when a chain ends.
  std::map<int, std::pair<int, std::unique_ptr<Graph>>> graphs_;
};

// Fills in the launches and the sizes, for a launch list that has its memory and its number of chains.
LaunchList with_launches_of(const RegionCode& region, LaunchList list);

// From one chain's part of the output. Null if every check held.
ir::SitePtr failure_in(std::span<const double> output, const std::vector<ir::SitePtr>& sites);

}  // namespace stanpede::targets::gpu
