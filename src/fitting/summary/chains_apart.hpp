// Which chains of a fit sit apart from the others, where, and at what log density.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stanpede::fitting {

struct ChainsApart {
  std::vector<int> ids;
  double share = 1;    // of their draws
  std::string column;  // in which they do: lp__ if that shows it
  double mean = 0;     // of those draws, in that column
  double others_mean = 0;
  double log_density = NAN;  // their mean less the others', if the draws have lp__
};

// Sees a fit's columns, each with its draws chain after chain.
class ApartSearch {
 public:
  explicit ApartSearch(std::vector<int> ids) : ids_(std::move(ids)) {}

  // A gap in the log density is preferred, and then that in the column with the highest R-hat.
  void take_log_density(std::span<const double> draws);
  void take(const std::string& column, std::span<const double> draws, double r_hat);

  std::optional<ChainsApart> result() const;

 private:
  ChainsApart describe(const std::vector<bool>& apart, const std::string& column,
                       std::span<const double> draws) const;

  std::vector<int> ids_;
  std::vector<double> log_densities_;
  std::vector<bool> apart_;  // for each draw
  std::optional<ChainsApart> found_;
  double r_hat_ = 0;
};

}  // namespace stanpede::fitting
