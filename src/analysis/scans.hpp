// Which loops can run as parallel scans.
#pragma once

#include <optional>
#include <vector>

#include "analysis/carries.hpp"
#include "analysis/uses.hpp"

namespace stanpede::analysis {

// A scan has at most this many reals in its state, since it works with the state's Jacobian.
inline constexpr int kLargestScanState = 32;

// How a program's scans are to run: as plain loops, or in chunks on a CPU's lanes or a GPU's threads.
enum class Scans : uint8_t { InSequence, OnCpu, OnGpu };

// Whether the loop is long enough to repay a scan, and is not one of so many that they fill a GPU anyway.
bool is_long_and_alone(const ir::Stmt& loop);

// A scan runs the steps from guessed states. This says why that would not be safe, as a clause for the user.
// Null if it is safe, once the checks on values are taken out.
const char* why_unsafe_to_guess(const ir::Function& function, const ir::Stmt& loop,
                                const std::vector<Carry>& state);

// A loop that does nothing but advance a state of scalars, and stack the values that they take.
struct Scan {
  struct Output {
    Carry carry;
    size_t component;  // of the state
    bool is_next;      // element t is the value after step t, not before it
  };
  int steps = 0;
  std::vector<Carry> state;
  std::vector<Output> outputs;
  // The comparisons and absolute values that steer the state's derivative. See Note [Recorded branches].
  std::vector<const ir::Stmt*> branches;
  bool is_affine = false;     // in the state
  bool scales_state = false;  // so that a step waits for more than an addition
};

// Nothing unless the loop has that form, is long and alone, and is safe to guess.
std::optional<Scan> scan_of(const ir::Function& function, const ir::Stmt& loop, const Uses& uses);

// Whether there are scans, and each gains from a CPU's few lanes. Only one that takes a single round does.
bool scans_pay_on_cpu(const ir::Function& function);

}  // namespace stanpede::analysis
