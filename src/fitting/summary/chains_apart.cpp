#include "fitting/summary/chains_apart.hpp"

#include <algorithm>

#include "inference/diagnostics/separation.hpp"

namespace stanpede::fitting {
namespace {

double mean_where(std::span<const double> draws, const std::vector<bool>& apart, bool side) {
  double sum = 0;
  for (size_t k = 0; k < draws.size(); ++k) sum += apart[k] == side ? draws[k] : 0;
  return sum / static_cast<double>(std::ranges::count(apart, side));
}

}  // namespace

void ApartSearch::take_log_density(std::span<const double> draws) {
  log_densities_.assign(draws.begin(), draws.end());
  take("lp__", draws, HUGE_VAL);
}

void ApartSearch::take(const std::string& column, std::span<const double> draws, double r_hat) {
  if (!(r_hat > r_hat_)) return;
  const std::vector<int> chains = inference::chains_apart(draws, static_cast<int>(ids_.size()));
  if (chains.empty()) return;
  const ptrdiff_t length = std::ssize(draws) / std::ssize(ids_);
  apart_.assign(draws.size(), false);
  for (const int chain : chains) std::fill_n(apart_.begin() + chain * length, length, true);
  found_ = describe(apart_, column, draws);
  r_hat_ = r_hat;
}

std::optional<ChainsApart> ApartSearch::result() const {
  if (log_densities_.empty()) return found_;
  const std::vector<bool> apart =
      found_ ? apart_ : inference::stretches_apart(log_densities_, static_cast<int>(ids_.size()));
  if (apart.empty()) return std::nullopt;
  const ChainsApart in_density = describe(apart, "lp__", log_densities_);
  ChainsApart found = found_.value_or(in_density);
  found.log_density = in_density.mean - in_density.others_mean;
  return found;
}

ChainsApart ApartSearch::describe(const std::vector<bool>& apart, const std::string& column,
                                  std::span<const double> draws) const {
  ChainsApart found{.column = column,
                    .mean = mean_where(draws, apart, true),
                    .others_mean = mean_where(draws, apart, false)};
  const ptrdiff_t length = std::ssize(draws) / std::ssize(ids_);
  for (ptrdiff_t chain = 0; chain < std::ssize(ids_); ++chain) {
    const auto first = apart.begin() + chain * length;
    if (std::count(first, first + length, true) > 0) found.ids.push_back(ids_[chain]);
  }
  found.share = static_cast<double>(std::ranges::count(apart, true)) /
                static_cast<double>(length * std::ssize(found.ids));
  return found;
}

}  // namespace stanpede::fitting
