#include "io/side_files.hpp"

#include <fmt/core.h>

#include "io/json_writer.hpp"

namespace stanpede::io {
namespace {

std::string algorithm_json(const SampleSettings& s) {
  if (!s.adapts) return R"({"value": "fixed_param"})";
  return fmt::format(
      R"({{"value": "hmc", "hmc": {{"engine": {{"value": "nuts", "nuts": {{"max_depth": {}}}}}}}}})",
      s.max_depth);
}

}  // namespace

std::string config_json(const SampleSettings& s, int chain, const std::string& csv_name, int rows) {
  return fmt::format(R"({{
  "stan_major_version": "2",
  "stan_minor_version": "39",
  "stan_patch_version": "0",
  "model_name": {},
  "method": {{
    "value": "sample",
    "sample": {{
      "num_samples": {},
      "num_warmup": {},
      "save_warmup": false,
      "thin": {},
      "algorithm": {}
    }}
  }},
  "id": {},
  "random": {{"seed": {}}},
  "output": {{"file": {}}},
  "stanc_version": {}
}}
)",
                     json_string(s.model + "_model"), s.draws_behind(rows), s.warmup, s.thin,
                     algorithm_json(s), chain, s.seed, json_string(csv_name),
                     json_string("stanpede " + s.version));
}

std::string metric_json(double step_size, std::span<const double> inverse_metric) {
  return fmt::format("{{\"stepsize\": {}, \"metric_type\": \"diag_e\", \"inv_metric\": {}}}\n",
                     json_number(step_size), json_list(inverse_metric, json_number));
}

}  // namespace stanpede::io
