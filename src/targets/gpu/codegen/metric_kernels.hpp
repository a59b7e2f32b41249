// The kernels that stand between a leapfrog step's and the gradient's, once a chain's metric is more than
// diagonal. They change the point and the gradient in place, so the step's kernels see a diagonal metric.
//
//     drift   project_momentum correct_point   forward0 ...   (the gradient)
//     back0 ...   project_gradient correct_gradient   kick settle
//
// The stages of the two substitutions apply a triangular map; see Note [Level scheduling]. The way back
// restores the sampler's point, unless the model has rejected its own. The other four add a low-rank part.
#pragma once

#include "targets/gpu/codegen/leapfrog_kernels.hpp"

namespace stanpede::targets::gpu {

// The kernels find a chain's tables through ChainTables, in this order.
enum class SubstitutionTable : uint8_t { Stages, Groups, Levels, Rows, Terms, Coefficients, Count };
inline constexpr int kMapTables = (2 * static_cast<int>(SubstitutionTable::Count)) + 1;  // the last: cells
inline constexpr int kLowRankTables = 3;  // the directions, the stretches, and partial sums

struct MetricLayout {
  MetricLayout(int64_t dimension, const Machine& machine);

  int thread_count;
  int pieces;  // of a direction, each of which one group projects
  int correcting_groups;
};

// Each kernel takes the gradient's results, the trajectories, the tables and the gradient's points.
std::string metric_source(const LeapfrogLayout& layout, const RegionCode& region, const Machine& machine);

}  // namespace stanpede::targets::gpu
