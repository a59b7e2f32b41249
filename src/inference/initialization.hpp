// Finds for each chain a point where the log density and its gradient are finite.
#pragma once

#include <functional>
#include <string>

#include "density/density.hpp"
#include "inference/hmc/hamiltonian.hpp"
#include "inference/settings.hpp"

namespace stanpede::inference {

struct InitialValues {
  double radius = settings::kInitRadius.preset;  // unconstrained values are uniform in (-radius, radius)
  // These put the user's own values into a random point: none, one for all chains, or one for each.
  std::vector<std::function<void(std::span<double>)>> overwrites;
  // If set, names the parameter that a coordinate of a point belongs to, or gives an empty string.
  std::function<std::string(int coordinate)> name_coordinate;
};

// For chains with ids from `first_id`. After 100 failures for one of them, throws InputError with the reason.
std::vector<Position> find_initial_positions(const Density& density, const InitialValues& values,
                                             uint64_t seed, int chains, int first_id = 1);

}  // namespace stanpede::inference
