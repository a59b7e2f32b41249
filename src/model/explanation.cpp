#include "model/explanation.hpp"

#include <algorithm>

namespace stanpede::model {

Explanation explain(const syntax::Program& program, compiler::Pipeline density, const Placement& placement,
                    const ModelOptions& options, targets::Points points) {
  density.optimise_density();
  const Devices& devices = placement.devices;
  const auto share_for = [&](const targets::Device& device, int index, int count) {
    compiler::Pipeline share = density.shard_of_rows(index, count);
    if (device.info().id != "cpu") share.segment_long_recurrences();
    return share;
  };
  const Part first{options.split, 0, static_cast<int>(devices.size()) * placement.part.count};
  Explanation explanation{
      .choice = placement.choice,
      .obstacles = find_obstacles(program, share_for(*devices[0], 0, 1).program()),
      .division = describe_division(density, first.split, first.count, placement.part.count > 1)};
  if (options.device != "auto") explanation.choice.reason = "It was named by --device.";

  const int shares = options.split == Split::Rows ? first.count : 1;
  for (size_t k = 0; k < devices.size(); ++k) {
    compiler::Pipeline share = share_for(*devices[k], k % shares, shares);
    share.differentiate();
    if (k == 0) explanation.job = job_of_part(share.program(), options, first);
    targets::Device& device = *devices[k];
    ir::Program code = device.info().id == "cpu" ? share.for_cpu(passes::Results::Packed) : share.for_gpu();
    std::ranges::move(device.inspect(std::move(code), points), std::back_inserter(explanation.kernels));
  }
  if (!points.empty()) explanation.profiles = time_profiles(program, explanation.kernels);
  return explanation;
}

}  // namespace stanpede::model
