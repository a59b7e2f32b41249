// The JSON files that CmdStan puts beside a chain's CSV. From version 2, cmdstanpy reads these, not the
// comments.
#pragma once

#include <span>
#include <string>

#include "io/csv_writer.hpp"

namespace stanpede::io {

// For NAME_config.json, beside the file `csv_name`, which has `rows` draws.
std::string config_json(const SampleSettings& settings, int chain, const std::string& csv_name, int rows);

// For NAME_metric.json.
std::string metric_json(double step_size, std::span<const double> inverse_metric);

}  // namespace stanpede::io
