#include "model/explanation.hpp"

#include <algorithm>

#include "model/device_choice.hpp"
#include "passes/share_rows.hpp"

namespace stanpede::model {

Explanation explain(const syntax::Program& program, passes::Pipeline density, const Devices& devices,
                    const ModelOptions& options, targets::Points points) {
  density.optimise_density();
  Explanation explanation{.obstacles = find_obstacles(program, density.program())};
  const int shares = options.split == Split::Rows ? static_cast<int>(devices.size()) : 1;
  for (const ir::Stmt* stmt : density.program().entry().body->stmts) {
    if (shares > 1 && passes::has_independent_rows(*stmt)) explanation.divided_lines.insert(stmt->line);
  }

  for (size_t k = 0; k < devices.size(); ++k) {
    passes::Pipeline share = density.share_of_rows(k % shares, shares);
    share.differentiate();
    if (k == 0) explanation.job = job_on_this_machine(share.program(), options);
    targets::Device& device = *devices[k];
    ir::Program code = device.info().id == "cpu" ? share.for_cpu(passes::Results::Packed) : share.for_gpu();
    std::ranges::move(device.inspect(std::move(code), points), std::back_inserter(explanation.kernels));
  }
  explanation.reason =
      options.device == "auto" ? choose_device(explanation.job).reason : "It was named by --device.";
  if (!points.empty()) explanation.profiles = time_profiles(program, explanation.kernels);
  return explanation;
}

}  // namespace stanpede::model
