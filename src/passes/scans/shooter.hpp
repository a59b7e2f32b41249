// The steps of multiple shooting that a recurrence and its adjoint share. See multiple_shooting.hpp.
#pragma once

#include "passes/scans/multiple_shooting.hpp"

namespace stanpede::passes {

// What the chunks give from some guesses. Each array has a row for each chunk.
struct Shots {
  ir::Value* starts;
  ir::Value* ends;
  ir::Value* magnitudes;  // of the terms that were rounded on the way to the ends
  ir::Value* jacobians;
  ir::Values records;  // of each step, if they are wanted
};

// Each chunk's start is its predecessor's end, plus Newton's correction if that is to be used.
struct Guesses {
  ir::Value* ends;
  ir::Value* products;  // these two are the affine scan's
  ir::Value* block_starts;
  ir::Value* are_corrected;
};

enum class Linearity : uint8_t { Affine, Nonlinear };

// A chunk's row of numbers lies in an array as [chunk][row], or as [chunk, row] with one flat index.
class Shooter {
 public:
  // Takes a step's number and the state. Gives the next state, and then the values to record.
  using Step = std::function<ir::Values(ir::Value* t, const ir::Values& state)>;
  using Jacobian = std::function<ir::Value*(ir::Value* chunk, ir::Value* row, ir::Value* column)>;
  using Starts = std::function<ir::Values(ir::Value* chunk)>;

  Shooter(ir::Builder& b, Chunks chunks, ir::Values start, Step step);

  ir::Value* step_number(ir::Value* chunk, ir::Value* i);
  ir::Values run(ir::Value* chunk, const ir::Values& from);

  // For one affine component, given the ends from starts of zero. Nothing cancels that the plain loop would
  // not cancel, so one scan is accurate unless it overflows.
  Trajectory scan_once(ir::Value* ends, const Jacobian& jacobian);

  // Shoots until the chunks join, from a first guess of their ends as [chunk][row]. Gives the last round's
  // starts, Jacobians and records, which are those of the solution.
  Shots iterate(ir::Value* ends, const std::function<Shots(const Starts&)>& shoot,
                const std::function<Jacobian(const Shots&)>& jacobian_of, Linearity linearity);

  // Runs each chunk once more, for what its steps record.
  Trajectory replay(const Starts& start_of);
  ir::Values row_of(ir::Value* rows, ir::Value* chunk);

  ir::Value* element(ir::Value* rows, ir::Value* chunk, ir::Value* row);
  ir::Value* component(const ir::Values& values, ir::Value* k);

 private:
  ir::Values indexes_in(ir::Value* rows, ir::Value* chunk, ir::Value* row);
  ir::Value* abs(ir::Value* x);
  ir::Value* is_finite(ir::Value* x);
  ir::Values start_of(const Guesses& guesses, ir::Value* chunk);
  ir::Value* mismatch(const Shots& shots, ir::Value* chunk, ir::Value* row);
  ir::Value* any_mismatch(const Shots& shots, const Jacobian& jacobian);
  ir::Value* finite_ends(ir::Value* ends);
  Guesses improve(const Shots& shots, const Jacobian& jacobian, ir::Value* is_needed, const Guesses& old);
  ir::Value* in_sequence(ir::Value* is_needed, ir::Value* ends);

  ir::Builder& b_;
  Chunks chunks_;
  int size_;
  ir::Values start_;
  Step step_;
};

}  // namespace stanpede::passes
