// What runs where in one gradient, and why, in terms of the user's program.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/device_choice.hpp"
#include "compiler/division.hpp"
#include "compiler/notes.hpp"
#include "compiler/pipeline.hpp"

namespace stanpede::compiler {

struct ProfileTime {
  std::string name;
  double seconds;
};

struct Explanation {
  Choice choice;
  Job job;  // of the first device
  Division division;
  std::vector<targets::KernelReport> kernels;
  std::vector<Note> notes;            // in the order of their lines
  std::vector<ProfileTime> profiles;  // if the kernels were timed
};

// Compiles the density as a fit would, and fills in what the choice, the job and the numbers of parts and
// shards leave open. `density` has not been through any pass. With points, the kernels are timed at them.
void explain(const syntax::Program& program, Pipeline density,
             std::span<const std::shared_ptr<targets::Device>> devices, targets::Points points,
             Explanation& explanation);

// Fusion mixes lines, so a kernel's time is shared among its lines by their estimated work.
std::vector<ProfileTime> time_profiles(const syntax::Program& program,
                                       const std::vector<targets::KernelReport>& kernels);

}  // namespace stanpede::compiler
