// Runs a recurrence in parallel, by Newton's method with multiple shooting. See docs/loops.md.
//
// The steps are cut into chunks. In a round, each chunk runs from a guess of its start, and gives its end and
// the Jacobian of that. An affine scan turns the mismatches between neighbours into better guesses. Once each
// start is its predecessor's end to rounding, the chunks run again, and store their states. If the rounds run
// out first, one thread finds the starts in sequence.
#pragma once

#include <functional>

#include "ir/builder.hpp"

namespace stanpede::passes {

// The last chunk may reach past the last step.
struct Chunks {
  int count;
  int length;

  // For one of `copies` loops that run side by side.
  static Chunks of(int steps, double copies);
  static Chunks for_cpu(int steps);
};

// The values that a recurrence has recorded.
class Trajectory {
 public:
  Trajectory() = default;
  // There is an array [chunk][step] for each of `size` components, or one array [chunk, component][step].
  Trajectory(Chunks chunks, int size, ir::Values records)
      : chunks_(chunks), size_(size), records_(std::move(records)) {}

  ir::Value* at(ir::Builder& b, ir::Value* step, size_t component) const;

 private:
  Chunks chunks_{};
  int size_ = 0;
  ir::Values records_;
};

struct Solution {
  Trajectory states;               // after each step
  ir::Value* jacobians;            // of each chunk's end by its start, by chunk, column and row
  std::vector<Trajectory> extras;  // what else each step yields, as component 0
};

struct Recurrence {
  // A block that no statement owns. It takes the step's number and the state, and yields the next state, and
  // then any other reals to record.
  const ir::Block& step;
  int steps;
  ir::Values start;
  bool is_affine;
};

Solution solve_recurrence(ir::Builder& b, const Recurrence& recurrence, Chunks chunks);

// A step of the adjoint: it takes the cotangent of the state after step t, and gives that of the state before
// it, and then the values to record.
using AdjointStep = std::function<ir::Values(ir::Value* t, const ir::Values& cotangents)>;

// Runs the adjoint backwards from zero. It is affine, and its Jacobians are the transposes of the solution's.
// What step t records is at `adjoint_position(t)`.
Trajectory solve_adjoint(ir::Builder& b, const AdjointStep& step, int steps, const Solution& solution,
                         Chunks chunks);
ir::Value* adjoint_position(ir::Builder& b, ir::Value* t, Chunks chunks);

}  // namespace stanpede::passes
