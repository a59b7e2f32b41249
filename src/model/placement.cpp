#include "model/placement.hpp"

#include <algorithm>

#include "model/device_choice.hpp"
#include "support/ranks.hpp"

namespace stanpede::model {
namespace {

std::vector<std::string> listed_ids(const std::string& list) {
  std::vector<std::string> ids(1);
  for (const char letter : list) letter == ',' ? ids.emplace_back() : ids.back() += letter;
  return ids;
}

std::string in_turn(const std::vector<std::string>& ids) {
  return ids[ranks::own_on_this_machine() % ids.size()];
}

// `kind` is "cuda" or "opencl".
std::string card_of_this_rank(const std::string& kind) {
  std::vector<std::string> cards;
  for (const targets::DeviceInfo& device : targets::list_devices()) {
    if (device.usable && device.is_gpu && device.id.starts_with(kind)) cards.push_back(device.id);
  }
  return cards.empty() ? kind : in_turn(cards);
}

bool is_in_team(const ModelOptions& options) { return options.over_ranks && ranks::count() > 1; }

std::shared_ptr<targets::Device> suitable_device(const Compiler& compiler, const ir::Program& gradient,
                                                 const ModelOptions& options) {
  const std::string id = choose_device(job_on_this_machine(gradient, options)).device;
  if (id == compiler.host()->info().id) return compiler.host();
  return targets::open_device(is_in_team(options) ? card_of_this_rank(id.substr(0, id.find(':'))) : id);
}

}  // namespace

Devices open_named_devices(const ModelOptions& options) {
  if (options.device == "auto") return {};
  std::vector<std::string> ids = listed_ids(options.device);
  if (is_in_team(options)) {
    const std::string id = in_turn(ids);
    ids = {id == "cuda" || id == "opencl" ? card_of_this_rank(id) : id};
  }
  Devices devices(ids.size());
  std::ranges::transform(ids, devices.begin(), targets::open_device);
  return devices;
}

Placement place(Compiler& compiler, passes::Pipeline density, int dimension, Devices named,
                const ModelOptions& options, const Part& part) {
  density.optimise_density();
  Placement placement{.devices = std::move(named)};
  placement.devices.resize(std::max<size_t>(placement.devices.size(), 1));
  const int count = static_cast<int>(placement.devices.size());
  const int shares = options.split == Split::Rows ? count * part.count : 1;
  std::vector<std::unique_ptr<targets::Executable>> parts;
  for (int k = 0; k < count; ++k) {
    const auto slice_of_share = [&](int slice, int slices) {
      passes::Pipeline gradient =
          density.share_of_rows(((shares == 1 ? 0 : part.index + k) * slices) + slice, shares * slices);
      gradient.differentiate();
      return gradient;
    };
    passes::Pipeline pipeline = slice_of_share(0, 1);
    std::shared_ptr<targets::Device>& device = placement.devices[k];
    if (!device) device = suitable_device(compiler, pipeline.program(), options);
    parts.push_back(compiler.compile(std::move(pipeline), *device, slice_of_share));
    if (k == 0) {
      placement.info = device->info();
    } else {
      placement.info.id += "," + device->info().id;
      placement.info.name += ", " + device->info().name;
    }
  }
  placement.gradient = join_devices(std::move(parts), options.split, dimension);
  return placement;
}

}  // namespace stanpede::model
