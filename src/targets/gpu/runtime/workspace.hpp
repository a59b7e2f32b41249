// Kernels and data on a device, and the memory in which they run.
#pragma once

#include "targets/gpu/codegen/translation.hpp"

namespace stanpede::targets::gpu {

struct Installation {
  Installation(std::shared_ptr<Driver> driver, const Translation& translation);

  std::shared_ptr<Driver> driver;
  std::vector<Route> routes;
  std::vector<ir::SitePtr> sites;
  std::unique_ptr<Module> module;
  std::unique_ptr<Memory> data;
};

// Room for some chains to take any one route at a time.
class Workspace {
 public:
  Workspace(const Installation& installation, int slots);

  std::span<double> inbox(int route, int slot);
  std::span<const double> outbox(int route, int slot);
  void run(int route, int count);
  // Null if every check held.
  ir::SitePtr failure(int route, int slot);

 private:
  std::unique_ptr<Trip> prepare(const Route& route, int count);

  const Installation& installation_;
  std::unique_ptr<Memory> work_;
  std::unique_ptr<Memory> inbox_;
  std::unique_ptr<Memory> outbox_;
  // For each route, the latest count and its trip. A fit changes the count only when a chain ends.
  std::map<int, std::pair<int, std::unique_ptr<Trip>>> trips_;
};

// Fills in the launches and the sizes, for an itinerary that has its memory and its number of chains.
Itinerary along(const Route& route, Itinerary itinerary);

// From one chain's part of an outbox. Null if every check held.
ir::SitePtr failure_in(std::span<const double> outbox, const std::vector<ir::SitePtr>& sites);

}  // namespace stanpede::targets::gpu
