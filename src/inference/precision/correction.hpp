// One chain's part in mixed precision.
//
// Note [Exact draws from float32]. Let p be the density in float64, and q the same program in float32. A
// transition from x to y runs wholly on q, and is then accepted with probability min(1, exp(d(y) - d(x))),
// where d = log p - log q. That is Metropolis and Hastings's rule, because each transition is reversible for
// q:
//
// - In NUTS, two states of a trajectory grow the same tree with the same probability. If they part at a
//   doubling whose halves weigh A and B, the flow between them is the product of their weights over
//   max(A, B), times the chance that no later doubling is taken. None of that has a direction.
// - A step that is cut counts only if it is its own inverse. Otherwise it voids the doubling from either
// start.
// - Static HMC is a Metropolis step itself. Jitter mixes such transitions without regard to the state, and a
//   change of coordinates cancels in d.
// - Where a draw takes several transitions, they are a power of one reversible kernel, and are corrected as
// one.
//
// Wherever float32 is not finite or fails a check, q is p, moved by the usual value of d so that it does not
// jump there. So q is positive wherever p is.
//
// Note [Barriers]. A q that is finite but far too low in some region keeps the chain out, and the draws
// would never show it. But trajectories run into such a region, and lose energy there. So the first point of
// a transition at which the energy strays is given to float64 too. If float32 is to blame, or d changes by
// much, the chain takes the same transition again in float64, with the same random numbers, and stays in
// float64. It then goes where a chain in float64 would have gone.
#pragma once

#include <climits>
#include <cmath>
#include <optional>

#include "inference/hmc/chain.hpp"
#include "inference/hmc/draw_queue.hpp"
#include "inference/precision/watch.hpp"

namespace stanpede::inference {

// A draw on its way to the density on which the chain does not run.
struct Check {
  enum class Kind : uint8_t {
    Trial,   // of float32, at a draw in float64
    Warmup,  // of a draw in float32, which the watch judges
    Record,  // of one that is only saved
    Kept,    // of a proposal after warm-up
  };

  // The chain must not go on until it has the answer.
  bool holds_up() const { return kind == Kind::Trial || kind == Kind::Warmup; }

  Kind kind;
  int iteration;
  Draw draw;          // but for its vectors
  Position other{0};  // the point in the model's coordinates, and the answer. It may have no gradient
  Position own{0};    // of a proposal, in the sampler's coordinates
  Vector momentum;
  Position stray{0};  // see Note [Barriers]; empty if there is none. The answer replaces its log density
  double stray_log_density = 0;  // in float32
  bool has_overflowed = false;
};

class Correction {
 public:
  // An error in the energy above this is a stray.
  static constexpr double kStrayEnergy = 3;

  // For a chain that stays in float64.
  Correction() = default;
  Correction(const ChainSettings& settings, size_t dimension, PrecisionWatch watch);

  const PrecisionWatch& watch() const { return watch_; }
  bool is_active() const { return watch_.stage() != PrecisionWatch::Stage::Float64; }
  bool is_mixed() const { return watch_.stage() == PrecisionWatch::Stage::Mixed; }
  // The chain's, without those that a check may yet undo.
  int iterations(const Chain& chain) const {
    return is_mixed() && chain.iterations() > warmup_ ? judged_ : chain.iterations();
  }
  int refusals() const { return refusals_; }
  // At its first check from this iteration on, the chain goes back to float64.
  void end_from(int iteration) { last_iteration_ = iteration; }

  // In place of Chain::advance, in mixed precision. `point` is where the evaluation was made.
  bool advance(Chain& chain, const Evaluation& evaluation, std::span<const double> point);
  // These may come before it. The first gives q where float32 has failed.
  Evaluation stand_in(Position exact);
  void retake_on_host() { retakes_ = true; }
  bool wants_stray() const { return stray_.point.empty(); }
  void note_stray(std::span<const double> point, double log_density);

  // Takes each draw of an active chain, and gives the check that it needs, if any.
  std::optional<Check> take(const Chain& chain, const Draw& draw);

  // What the chain is to do after a check. To go back, it needs the float64 gradient at `exact().point`.
  enum class Verdict : uint8_t { GoOn, Refuse, GoMixed, GoBack };
  // Checks come in order, with their answers.
  Verdict judge(const Chain& chain, Check& check);
  // For a chain whose float32 gradient is not to be had. It must then go back, if it was in mixed precision.
  void give_up(int iteration) { watch_.end(PrecisionWatch::Cause::Unavailable, iteration); }
  void forget_transition();

  // The last draw that was checked, in the model's coordinates and in float64.
  const Position& exact() const { return exact_; }
  // After warm-up, the same in the sampler's coordinates and in float32.
  const Position& start() const { return start_; }
  double offset() const { return offset_; }  // d there

  // It follows the chain's own archive, and takes back the iterations that were not judged.
  void archive(const Archive& archive, Chain& chain);

  // Set while the chain and this are out of step, so that they cannot be saved.
  bool is_midway = false;

 private:
  Comparison compare(const Chain& chain, const Check& check, double offset) const;
  bool accepts(const Chain& chain, const Check& check, double offset) const;

  uint64_t seed_ = 0;
  int warmup_ = 0;
  bool saves_warmup_ = false;
  PrecisionWatch watch_;
  Position exact_{0};
  Position start_{0};
  double offset_ = NAN;
  double usual_offset_ = 0;  // it is fixed after warm-up, so that q is a function of the point
  int judged_ = 0;           // iterations
  int last_iteration_ = INT_MAX;
  int refusals_ = 0;

  // Of the transition under way, though in warm-up a stray waits for the next check.
  Position stray_{0};
  Vector stand_in_gradient_;
  bool stands_in_ = false;  // in the newest step
  bool retakes_ = false;    // likewise
  bool has_overflowed_ = false;
};

}  // namespace stanpede::inference
