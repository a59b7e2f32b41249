#include "fitting/run/earlier_draws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "io/csv_reader.hpp"
#include "support/errors.hpp"
#include "support/fingerprint.hpp"

namespace stanpede::fitting {
namespace {

// For each of the parameters' columns, where the chain has it. R and pandas write "b[1,2]" for "b.1.2".
std::vector<size_t> find_parameters(const model::Model& model, const io::ChainReader& chain) {
  std::unordered_map<std::string_view, size_t> places;
  for (size_t k = 0; k < chain.columns().size(); ++k) places.emplace(chain.columns()[k], k);
  const std::vector<std::string> wanted = model.columns(only(model::Variable::Block::Parameters));
  std::vector<size_t> found;
  for (const std::string& column : wanted) {
    auto place = places.find(column);
    if (place == places.end()) place = places.find(io::display_name(column));
    if (place == places.end()) {
      throw InputError(
          fmt::format("{}: there is no column for the parameter {}\n"
                      "The draws must come from a model with the same parameters, of the same sizes.",
                      chain.facts().name, io::display_name(column)));
    }
    found.push_back(place->second);
  }
  return found;
}

// More elements than the model declares mean other data, and perhaps other meanings for the rest.
void refuse_larger(const model::Model& model, const io::ChainReader& chain) {
  std::unordered_map<std::string_view, int> counts;
  for (const std::string& column : chain.columns()) ++counts[io::variable_name(column)];
  for (const model::Variable& variable : model.variables()) {
    if (variable.block != model::Variable::Block::Parameters || counts[variable.name] <= variable.columns)
      continue;
    throw InputError(
        fmt::format("{}: the parameter {} has {} columns there, but {} in this model\n"
                    "The data must give the parameters the sizes that they had in that fit.",
                    chain.facts().name, variable.name, counts[variable.name], variable.columns));
  }
}

// The parameters' columns for each draw.
Points read_parameters(const model::Model& model, io::ChainReader& chain) {
  if (chain.draws() == 0) throw InputError(chain.facts().describe_emptiness());
  const std::vector<size_t> places = find_parameters(model, chain);
  refuse_larger(model, chain);
  if (places.empty()) return Points(chain.draws());
  Points columns(std::ranges::max(places) + 1, std::vector<double>(chain.draws()));
  chain.read_columns(std::vector<std::span<double>>(columns.begin(), columns.end()));
  Points rows(chain.draws(), std::vector<double>(places.size()));
  for (size_t k = 0; k < places.size(); ++k) {
    for (size_t draw = 0; draw < rows.size(); ++draw) rows[draw][k] = columns[places[k]][draw];
  }
  return rows;
}

std::vector<double> unconstrain(const model::Model& model, const std::vector<double>& values,
                                const io::ChainReader& chain, size_t draw) {
  try {
    const auto missing = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
    if (missing != values.end())
      throw InputError(io::display_name(model.columns()[missing - values.begin()]) + " is not a number");
    return model.unconstrain(values);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: draw {} does not fit the model's parameters\n{}", chain.facts().name,
                                 draw + 1, error.what()));
  }
}

}  // namespace

Points read_points(const model::Model& model, io::ChainReader& chain) {
  Points rows = read_parameters(model, chain);
  for (size_t draw = 0; draw < rows.size(); ++draw) rows[draw] = unconstrain(model, rows[draw], chain, draw);
  return rows;
}

std::vector<double> read_last_point(const model::Model& model, io::ChainReader& chain) {
  const Points rows = read_parameters(model, chain);
  return unconstrain(model, rows.back(), chain, rows.size() - 1);
}

std::string parameters_fingerprint(const model::Model& model, const io::ChainReaders& chains) {
  std::string all;
  for (const auto& chain : chains) {
    for (const std::vector<double>& row : read_parameters(model, *chain))
      all += fingerprint(raw_bytes(std::span(row)));
  }
  return fingerprint(all);
}

// A shuffle that passes over repeats. So a draw that resampling has repeated is the likelier to be picked.
Points pick_points(const model::Model& model, const io::ChainReaders& chains, int count, uint64_t seed) {
  Points all;
  for (const auto& chain : chains) {
    const bool has_iterations = chain->facts().text("method") == "optimize";
    std::ranges::move(has_iterations ? Points{read_last_point(model, *chain)} : read_points(model, *chain),
                      std::back_inserter(all));
  }
  ensure(!all.empty(), "there is a chain to pick from");
  RandomStream random(seed, kForResampling, 0, 1);
  std::set<std::vector<double>> seen;
  Points picks;
  for (size_t left = all.size(); left > 0 && std::ssize(picks) < count; --left) {
    std::swap(all[static_cast<size_t>(random.uniform() * static_cast<double>(left))], all[left - 1]);
    if (seen.insert(all[left - 1]).second) picks.push_back(all[left - 1]);
  }
  while (std::ssize(picks) < count) picks.push_back(picks[picks.size() - seen.size()]);
  return picks;
}

RunOutcome run_generate(const model::Model& model, const RunSettings& run, std::span<const Points> chains,
                        Sink& sink) {
  RunSettings generated = run;
  generated.keep = [&](const model::Variable& variable) {
    return variable.block == model::Variable::Block::GeneratedQuantities && (!run.keep || run.keep(variable));
  };
  if (model.columns(model::only(model::Variable::Block::GeneratedQuantities)).empty())
    throw InputError("the program has no generated quantities");
  if (model.columns(generated.keep).empty()) throw InputError("no generated quantity is kept");
  Layout layout{.chains = static_cast<int>(chains.size()), .first_id = run.id};
  for (const Points& chain : chains) layout.draws = std::max(layout.draws, static_cast<int>(chain.size()));
  inference::Workers workers(run.threads);
  PointTable table(model, generated, workers, layout, sink);
  for (int chain = 0; chain < layout.chains; ++chain) {
    table.write(chain, static_cast<int>(chains[chain].size()),
                [&](int row, std::span<double> point, std::span<double>) {
                  std::ranges::copy(chains[chain][row], point.begin());
                  return std::pair(run.id + chain, row);
                });
  }
  RunOutcome outcome;
  table.finish(0, outcome);
  return outcome;
}

}  // namespace stanpede::fitting
