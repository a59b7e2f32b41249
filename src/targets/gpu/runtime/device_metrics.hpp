// The maps and low-rank parts of a batch's chains, and the launches that apply them.
#pragma once

#include "density/device_map.hpp"
#include "targets/gpu/codegen/metric_kernels.hpp"
#include "targets/gpu/runtime/chain_tables.hpp"

namespace stanpede::targets::gpu {

class DeviceMetrics {
 public:
  // All must outlast it. The buffers are the gradient's results and points, and the trajectories.
  DeviceMetrics(Driver& driver, const RegionCode& region, const LeapfrogLayout& layout, Memory* results,
                Memory* points, Memory* trajectories);

  // Takes an order to Begin. True if the launches have changed.
  bool follow(const LeapfrogOrder& order);

  // Both are empty while all metrics are diagonal.
  std::vector<Launch> before_gradient(int count) const;
  std::vector<Launch> after_gradient(int count) const;

 private:
  // The most that any chain needs.
  struct Shape {
    bool operator==(const Shape&) const = default;

    std::vector<int> forward_groups;  // by stage
    std::vector<int> back_groups;
    int rank = 0;
    std::array<int64_t, 2> room = {};  // of each set of tables
  };

  Shape shape() const;
  Launch launch(std::string kernel, const ChainTables& tables, int count, int groups) const;

  Driver& driver_;
  const RegionCode& region_;
  const LeapfrogLayout& layout_;
  MetricLayout metric_layout_;
  Memory* results_;
  Memory* points_;
  Memory* trajectories_;
  std::unique_ptr<Module> module_;  // compiled when first needed
  std::vector<std::shared_ptr<const DeviceMap>> maps_;
  std::vector<std::shared_ptr<const LowRankPart>> low_rank_parts_;
  ChainTables map_tables_;
  ChainTables low_rank_tables_;
  Shape shape_;
};

}  // namespace stanpede::targets::gpu
