#include "fitting/starts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "fitting/earlier_draws.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"

namespace stanpede::fitting {
namespace {

constexpr int kManyChains = 32;
constexpr int kStartGroups = 8;

bool names_a_variable(const io::DataFile& file, const model::Model& model) {
  return std::ranges::any_of(model.variables(),
                             [&](const model::Variable& variable) { return file.contains(variable.name); });
}

}  // namespace

std::vector<inference::Position> Starts::find(const model::Model& model, uint64_t seed, int chains,
                                              int first_id) const {
  const int shared = groups(chains);
  std::vector<inference::Position> starts =
      find_each(model, model.density(), seed, shared == 0 ? chains : shared, first_id);
  while (std::ssize(starts) < chains) starts.push_back(starts[starts.size() - shared]);
  return starts;
}

std::vector<inference::Position> Starts::find_each(const model::Model& model,
                                                   const inference::Density& density, uint64_t seed,
                                                   int count, int first_id) const {
  if (given.size() > 1 && std::ssize(given) != count) {
    throw UsageError(
        fmt::format("there are {} sets of initial values for {}\nGive one, or one for each chain.",
                    given.size(), count_of(count, "chain")));
  }
  inference::InitialValues initial{.radius = radius};
  for (const auto& [name, values] : given) {
    initial.overwrites.push_back(model.initial_values(values));
    if (!names_a_variable(values, model)) {
      note(fmt::format("'{}' names none of the parameters, so they start at random", name));
    }
  }
  for (const std::vector<double>& pick : draws ? pick_points(model, draws->open(), count, seed) : Points())
    initial.overwrites.emplace_back(
        [pick](std::span<double> point) { std::ranges::copy(pick, point.begin()); });
  initial.name_coordinate = [&](int coordinate) { return model.parameter_at(coordinate); };
  return inference::find_initial_positions(density, initial, seed, count, first_id);
}

int Starts::groups(int chains) const {
  return shares_starts && chains >= kManyChains && given.size() <= 1 ? kStartGroups : 0;
}

std::string Starts::describe() const {
  if (draws) return draws->name;
  return given.empty() ? io::format_number(radius) : given.front().name;
}

}  // namespace stanpede::fitting
