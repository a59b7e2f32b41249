#include "fitting/summary/summary_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/csv_reader.hpp"

namespace stanpede::fitting {
namespace {

int magnitude(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)))); }

std::string fixed(double value, int decimals) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

// Down to the place of the third digit of `spread`, so that a narrow posterior far from 0 still shows its
// width.
std::string figure(double value, double spread) {
  if (value == 0 || !std::isfinite(value)) return fixed(value, 0);
  if (!(spread > 1e-13 * std::abs(value)) || std::isinf(spread)) return fmt::format("{:.6g}", value);
  const int decimals = 2 - magnitude(spread);
  const int size = std::max(magnitude(value), magnitude(spread));
  if (size < -4 || size > 8)
    return fmt::format("{:.{}e}", value, std::clamp(magnitude(value) + decimals, 1, 15));
  return fixed(value, std::max(decimals, 0));
}

// As many of each variable's first elements as fit, and at least one.
std::vector<const Quantity*> choose_rows(const std::vector<Quantity>& quantities, size_t most_rows) {
  std::vector<size_t> places(quantities.size());
  for (size_t i = 1; i < quantities.size(); ++i) {
    const bool continues =
        io::variable_name(quantities[i].column) == io::variable_name(quantities[i - 1].column);
    places[i] = continues ? places[i - 1] + 1 : 0;
  }
  std::vector<size_t> sorted = places;
  std::sort(sorted.begin(), sorted.end());
  const size_t elements = most_rows < sorted.size() ? std::max<size_t>(sorted[most_rows], 1) : SIZE_MAX;
  std::vector<const Quantity*> chosen;
  for (size_t i = 0; i < quantities.size(); ++i) {
    if (places[i] < elements) chosen.push_back(&quantities[i]);
  }
  return chosen;
}

// Without chains, the figures of their mixing are left out. One draw, such as an optimum, has only a value.
std::vector<size_t> shown_columns(const FitSummary& fit) {
  if (fit.from_chains) return {1, 2, 3, 4, 5, 6, 7, 8, 9};
  return fit.chains * fit.draws > 1 ? std::vector<size_t>{1, 3, 4, 5, 6} : std::vector<size_t>{1};
}

std::string table(const std::vector<const Quantity*>& quantities, const FitSummary& fit) {
  const std::vector<size_t> columns = shown_columns(fit);
  std::vector<TableRow> rows = {{"name", columns.size() > 1 ? "mean" : "value", "mcse", "sd", "5%", "50%",
                                 "95%", "ess_bulk", "ess_tail", fit.nested ? "nested_r_hat" : "r_hat"}};
  for (const Quantity* quantity : quantities) rows.push_back(table_row(*quantity, fit.nested));
  std::array<size_t, std::tuple_size_v<TableRow>> widths{};
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const TableRow& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (const size_t i : columns) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace

TableRow table_row(const Quantity& quantity, bool nested) {
  const inference::Summary& s = quantity.summary;
  const double spread = s.q95 > s.q5 ? std::fmin(s.sd, s.q95 - s.q5) : s.sd;  // heavy tails swell the sd
  return {io::display_name(quantity.column),
          figure(s.mean, spread),
          figure(s.mcse, 10 * s.mcse),
          figure(s.sd, s.sd),
          figure(s.q5, spread),
          figure(s.q50, spread),
          figure(s.q95, spread),
          fixed(s.ess_bulk, 0),
          fixed(s.ess_tail, 0),
          fixed(nested ? s.nested_r_hat : s.r_hat, 3)};
}

SummaryTable summary_table(const FitSummary& fit, size_t most_rows) {
  std::vector<const Quantity*> shown = choose_rows(fit.quantities, most_rows);
  const int64_t hidden = std::ssize(fit.quantities) - std::ssize(shown);
  // A variational approximation's lp__ only fills a column.
  std::erase_if(shown, [&](const Quantity* row) {
    return !fit.from_chains && row->column == "lp__" && row->summary.mean == 0 && row->summary.sd == 0;
  });
  return {table(shown, fit), hidden};
}

}  // namespace stanpede::fitting
