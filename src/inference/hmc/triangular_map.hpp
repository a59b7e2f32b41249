// A change of coordinates inside the sampler, which takes from each parameter what some others, its parents,
// say of its mean and scale. The chain moves in the coordinates v, and the model sees x = mean + scale v, or
// a Softplus of that.
//
// Note [One form for every centring]. Take an effect with a normal prior of scale exp(t) and a normal
// likelihood. Given the other parameters it is normal, whether the program centres it or not, with
//
//     precision = 1 + u^2        mean = (b + c u + d u^2) / precision
//
// up to a factor, where log u is linear in t, and b, c and d are linear in the rest. So this form undoes the
// funnel of either spelling, and passes from the one to the other as t varies. Without the 1 it is a plain
// power of the scale. Without u it is a row of a sparse Cholesky factor, and the map is a sparse metric.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "inference/hmc/chain_settings.hpp"
#include "inference/hmc/hamiltonian.hpp"
#include "inference/hmc/softplus.hpp"

namespace stanpede::inference {

struct Term {
  int parent;
  double coefficient;
};

// The mean and scale of one coordinate, given its parents.
struct Conditional {
  // Linear forms in the parents: a plain part of the mean, then b, c and d, and log u.
  enum Form : uint8_t { kPlain, kPower0, kPower1, kPower2, kExponent, kForms };

  // What log u alone decides.
  struct Shape {
    Shape() = default;
    Shape(double exponent, bool saturates);

    double scale = 1;
    std::array<double, kExponent> weights = {1, 0, 0, 0};  // of each form in the mean
  };

  struct Local : Shape {
    double mean = 0;
    double mean_slope = 0;  // by log u
  };

  bool is_linear() const { return ends[kPlain] == terms.size(); }
  bool keeps_scale() const { return is_linear() && !softplus; }
  // The forms must come in their order.
  void add(Form form, Term term);

  Local at(std::span<const double> point) const;
  // Adds to the parents' slopes what they gain through this coordinate, times `sign`. `slope` is its own.
  void pass_back(const Local& local, double deviation, double slope, double sign,
                 std::span<double> gradient) const;

  // Takes the coordinate's value and slope back through the softplus, if it has one. Gives the derivative.
  double undo_softplus(double& value, double& slope) const;

  int coordinate = 0;
  bool saturates = false;  // whether the precision has its 1
  std::array<uint16_t, kForms> ends = {};
  std::array<double, kForms> constants = {};
  std::vector<Term> terms;
  std::optional<Softplus> softplus;
};

class TriangularMap {
 public:
  // The identity.
  TriangularMap() = default;
  // Parents come before their children. Other coordinates stay as they are.
  explicit TriangularMap(std::vector<Conditional> conditionals);

  bool is_identity() const { return conditionals_.empty(); }
  bool has_softplus() const { return !softplus_locals_.empty(); }
  const std::vector<Conditional>& conditionals() const { return conditionals_; }

  // A leapfrog step: the model's point, and then the density's answer there in the sampler's coordinates.
  void apply(const Vector& point);
  const Vector& image() const { return image_; }
  Evaluation pull_back(const Evaluation& evaluation);

  void to_model(Position& position) const;
  void to_sampler(Position& position) const;
  void to_model(std::deque<Position>& positions, int threads) const;
  void to_sampler(std::deque<Position>& positions, int threads) const;
  // Of a momentum, at a point in the model's coordinates.
  void momentum_to_model(const Vector& point, Vector& momentum) const;

  // A checkpoint without a map restores the identity.
  void archive(const Archive& archive, size_t dimension);

 private:
  std::vector<Conditional> conditionals_;

  // Of the last `apply`.
  std::vector<Conditional::Local> locals_;                           // of those that are not linear
  std::vector<std::pair<double, Softplus::Local>> softplus_locals_;  // with t
  Vector image_;
  Vector gradient_;
  double log_determinant_ = 0;
};

// Processor cycles in a leapfrog step: for each term, each conditional, each that is not linear, and each
// softplus.
inline constexpr double kTermWork = 4;
inline constexpr double kConditionalWork = 12;
inline constexpr double kNonlinearWork = 80;
inline constexpr double kSoftplusWork = 120;

// What it adds to a step of so many coordinates.
double map_work(const TriangularMap& map, const StepWork& step, size_t dimension);

}  // namespace stanpede::inference
