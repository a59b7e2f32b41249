#include "fitting/chains_apart.hpp"

#include <numeric>
#include <tuple>

#include "inference/separation.hpp"

namespace stanpede::fitting {

void ApartSearch::take_log_density(std::span<const double> draws) {
  log_densities_ = means_of(draws);
  take("lp__", draws, HUGE_VAL);
}

void ApartSearch::take(const std::string& column, std::span<const double> draws, double r_hat) {
  if (!(r_hat > r_hat_)) return;
  std::vector<int> apart = inference::chains_apart(draws, static_cast<int>(ids_.size()));
  if (apart.empty()) return;
  apart_ = std::move(apart);
  column_ = column;
  means_ = means_of(draws);
  r_hat_ = r_hat;
}

std::optional<ChainsApart> ApartSearch::result() const {
  if (apart_.empty()) return std::nullopt;
  const auto both_means = [&](const std::vector<double>& means) {
    double own = 0;
    for (const int chain : apart_) own += means[chain];
    const double others = std::reduce(means.begin(), means.end()) - own;
    return std::pair(own / static_cast<double>(apart_.size()),
                     others / static_cast<double>(means.size() - apart_.size()));
  };
  ChainsApart found{.column = column_};
  for (const int chain : apart_) found.ids.push_back(ids_[chain]);
  std::tie(found.mean, found.others_mean) = both_means(means_);
  if (!log_densities_.empty()) {
    const auto [own, others] = both_means(log_densities_);
    found.log_density = own - others;
  }
  return found;
}

std::vector<double> ApartSearch::means_of(std::span<const double> draws) const {
  const size_t length = draws.size() / ids_.size();
  std::vector<double> means;
  for (size_t first = 0; first < draws.size(); first += length) {
    const std::span chain = draws.subspan(first, length);
    means.push_back(std::reduce(chain.begin(), chain.end()) / static_cast<double>(length));
  }
  return means;
}

}  // namespace stanpede::fitting
