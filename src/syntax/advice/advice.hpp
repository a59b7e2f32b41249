// Warnings about programs that are valid, but probably not what their authors meant.
#pragma once

#include <string>
#include <vector>

#include "syntax/ast.hpp"

namespace stanpede::syntax {

struct Advice {
  Location where;
  std::string text;
};

// Each takes a checked program, and adds to `advice`.

// `/` between ints, and a < b < c.
void find_misleading_operators(const Program& program, std::vector<Advice>& advice);

// Variables that are read, or written to the output, before they have a value.
void find_unassigned_variables(const Program& program, std::vector<Advice>& advice);

// Parameters that are unused, lack a prior or have several, have odd bounds, steer a branch, or may need a
// Jacobian.
void find_doubtful_parameters(const Program& program, std::vector<Advice>& advice);

// Outcomes and arguments that can leave a distribution's domain, and priors that are known to do harm.
void find_doubtful_distributions(const Program& program, std::vector<Advice>& advice);

}  // namespace stanpede::syntax
