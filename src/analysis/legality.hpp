// Whether a target can run a statement, and if not, why. Fusion, the schedulers, the division of a program
// between a GPU and its host, and the forecast all ask here, so that they agree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace stanpede::analysis {

// What would run the statement. A host thread can run anything.
enum class Executor : uint8_t { Lanes, Gpu };

struct Obstacle {
  enum class Cause : uint8_t {
    Call,
    Routine,  // a vendor's library may stand in for some, but only between kernels
    Print,
    RandomNumber,
    Export,
    GrowingTape,
    UnboundedArray,
  };
  Cause cause;
  const ir::Stmt* stmt;  // whose line is to blame: for a tape, the loop that makes it grow
};

// These take value form or buffer form, and look at the statement and all within it. Bufferisation settles
// which tapes grow and what is allocated, so buffer form may show an obstacle that value form did not.
std::vector<Obstacle> obstacles_in(const ir::Stmt& stmt, Executor executor);
bool can_run(const ir::Stmt& stmt, Executor executor);

// The same for the statement alone, without those within it.
std::optional<Obstacle> obstacle_at(const ir::Stmt& stmt, Executor executor);

// For the user, as a clause: "it calls the recursive function f".
std::string describe(const Obstacle& obstacle);

}  // namespace stanpede::analysis
