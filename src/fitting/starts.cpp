#include "fitting/starts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/csv_reader.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"

namespace stanpede::fitting {
namespace {

constexpr int kManyChains = 32;
constexpr int kStartGroups = 8;

// Parameters are the first columns, so the first one that moves with a coordinate is the coordinate's own.
std::string name_coordinate(const model::Model& model, std::span<const double> point, int coordinate) {
  const std::unique_ptr<model::OutputWriter> outputs = model.open_outputs();
  std::vector<double> moved(point.begin(), point.end());
  moved[coordinate] += 1e-3;
  std::vector<double> before(model.columns().size());
  std::vector<double> after(before.size());
  if (!outputs->write(point, 0, 1, 0, before).empty() || !outputs->write(moved, 0, 1, 0, after).empty())
    return {};
  const size_t column = std::mismatch(before.begin(), before.end(), after.begin()).first - before.begin();
  return column < before.size() ? io::display_name(model.columns()[column]) : "";
}

bool names_a_variable(const io::DataFile& file, const model::Model& model) {
  return std::any_of(model.columns().begin(), model.columns().end(), [&](const std::string& column) {
    return file.contains(std::string(io::variable_name(column)));
  });
}

}  // namespace

std::vector<inference::Position> Starts::find(const model::Model& model, uint64_t seed, int chains,
                                              int first_id) const {
  if (given.size() > 1 && std::ssize(given) != chains) {
    throw UsageError(
        fmt::format("there are {} sets of initial values for {}\nGive one, or one for each chain.",
                    given.size(), count_of(chains, "chain")));
  }
  inference::InitialValues initial{.radius = radius};
  for (const auto& [name, values] : given) {
    initial.overwrites.push_back(model.initial_values(values));
    if (!names_a_variable(values, model)) {
      note(fmt::format("'{}' names none of the parameters, so they start at random", name));
    }
  }
  initial.name_coordinate = [&](std::span<const double> point, int coordinate) {
    return name_coordinate(model, point, coordinate);
  };
  const int shared = groups(chains);
  std::vector<inference::Position> starts = inference::find_initial_positions(
      model.density(), initial, seed, shared == 0 ? chains : shared, first_id);
  while (std::ssize(starts) < chains) starts.push_back(starts[starts.size() - shared]);
  return starts;
}

int Starts::groups(int chains) const {
  return shares_starts && chains >= kManyChains && given.size() <= 1 ? kStartGroups : 0;
}

std::string Starts::describe() const {
  return given.empty() ? io::format_number(radius) : given.front().name;
}

}  // namespace stanpede::fitting
