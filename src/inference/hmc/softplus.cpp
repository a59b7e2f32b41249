#include "inference/hmc/softplus.hpp"

#include <algorithm>
#include <cmath>

namespace stanpede::inference {
namespace {

// Below this, log(softplus(t)) rounds to t.
constexpr double kLinearTail = -37;

}  // namespace

Softplus::Local Softplus::at(double t) const {
  if (t < kLinearTail) return {knee + (direction * t), direction, 0};
  const double small = std::exp(-std::abs(t));
  const double softplus = std::max(t, 0.0) + std::log1p(small);
  const double logistic = (t < 0 ? small : 1) / (1 + small);
  const double ratio = logistic / softplus;
  return {knee + (direction * std::log(softplus)), direction * ratio, 1 - logistic - ratio};
}

double Softplus::inverse(double x) const {
  const double logarithm = direction * (x - knee);
  if (logarithm < kLinearTail) return logarithm;
  const double softplus = std::exp(logarithm);
  return softplus + std::log(-std::expm1(-softplus));
}

}  // namespace stanpede::inference
