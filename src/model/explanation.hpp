// What runs where in one gradient, and why, in terms of the user's program.
#pragma once

#include <string>
#include <vector>

#include "model/division.hpp"
#include "model/placement.hpp"

namespace stanpede::model {

// Why some work stays sequential, or on the host.
struct Obstacle {
  int line;
  std::string text;
};

struct ProfileTime {
  std::string name;
  double seconds;
};

struct Explanation {
  Choice choice;
  Job job;  // of the first device
  std::vector<targets::KernelReport> kernels;
  std::vector<Obstacle> obstacles;
  Division division;
  std::vector<ProfileTime> profiles;  // if the kernels were timed
};

// `density` has not been through any pass. With points, the kernels are timed at them.
Explanation explain(const syntax::Program& program, compiler::Pipeline density, const Placement& placement,
                    const ModelOptions& options, targets::Points points);

// Takes an optimised density in value form. Minor ones are left out.
std::vector<Obstacle> find_obstacles(const syntax::Program& program, const ir::Program& density);

// Fusion mixes lines, so a kernel's time is shared among its lines by their estimated work.
std::vector<ProfileTime> time_profiles(const syntax::Program& program,
                                       const std::vector<targets::KernelReport>& kernels);

}  // namespace stanpede::model
