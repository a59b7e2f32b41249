#include "cli/starts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/messages.hpp"
#include "io/csv_reader.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::cli {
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

Starts::Starts(const SampleArguments& arguments) : arguments_(arguments) {
  const std::vector<std::string>& init = arguments.init;
  if (init.size() > 1 && std::ssize(init) != arguments.chains) {
    throw UsageError(fmt::format("--init is given {} times for {}\nGive it once, or once for each chain.",
                                 init.size(), count_of(arguments.chains, "chain")));
  }
  if (const std::optional<double> radius = init.size() == 1 ? io::parse_number(init.front()) : std::nullopt) {
    if (!std::isfinite(*radius) || *radius < 0)
      throw UsageError("--init takes a file, or a radius of 0 or more");
    radius_ = *radius;
    return;
  }
  for (const std::string& path : init) files_.push_back(io::DataFile::load(path));
}

std::vector<inference::Position> Starts::find(const model::Model& model) const {
  inference::InitialValues values{.radius = radius_};
  for (size_t i = 0; i < files_.size(); ++i) {
    values.overwrites.push_back(model.initial_values(files_[i]));
    if (!names_a_variable(files_[i], model)) {
      note(fmt::format("'{}' names none of the parameters, so they start at random", arguments_.init[i]));
    }
  }
  values.name_coordinate = [&](std::span<const double> point, int coordinate) {
    return name_coordinate(model, point, coordinate);
  };
  std::vector<inference::Position> starts = inference::find_initial_positions(
      model.density(), values, arguments_.chain.seed, groups() == 0 ? arguments_.chains : groups());
  while (std::ssize(starts) < arguments_.chains) starts.push_back(starts[starts.size() - groups()]);
  return starts;
}

int Starts::groups() const {
  return arguments_.chains >= kManyChains && files_.size() <= 1 ? kStartGroups : 0;
}

std::string Starts::describe() const {
  return files_.empty() ? io::format_number(radius_) : arguments_.init.front();
}

}  // namespace stanpede::cli
