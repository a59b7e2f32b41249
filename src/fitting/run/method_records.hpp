// The settings of the algorithms other than NUTS under CmdStan's names, for the record of a run.
#pragma once

#include "fitting/run/approximations.hpp"
#include "fitting/run/optimization.hpp"
#include "io/run_record.hpp"

namespace stanpede::fitting {

io::Setting describe_method(const OptimizeSettings& settings);
io::Setting describe_method(const LaplaceSettings& settings);
io::Setting describe_method(const PathfinderSettings& settings);
io::Setting describe_method(const VariationalSettings& settings);
io::Setting describe_generate(const std::string& fitted_params);

}  // namespace stanpede::fitting
