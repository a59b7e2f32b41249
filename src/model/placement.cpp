#include "model/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/trial.hpp"
#include "io/text.hpp"
#include "model/variants.hpp"
#include "platform/peers.hpp"
#include "platform/ranks.hpp"

namespace stanpede::model {
namespace {

using compiler::Job;

std::vector<std::string> listed_ids(const std::string& list) {
  const std::vector<std::string_view> ids = io::split(list, ',');
  return {ids.begin(), ids.end()};
}

std::string in_turn(const std::vector<std::string>& ids) {
  return ids[ranks::own_on_this_machine() % ids.size()];
}

// `kind` is "cuda" or "opencl".
std::string card_of_this_rank(const std::string& kind) {
  std::vector<std::string> cards;
  for (const targets::DeviceInfo& device : targets::list_devices()) {
    if (device.usable && device.is_gpu && device.has_float64 && device.id.starts_with(kind))
      cards.push_back(device.id);
  }
  return cards.empty() ? kind : in_turn(cards);
}

bool is_in_team(const ModelOptions& options) { return options.over_ranks && ranks::count() > 1; }

// The device, holding a claim on its memory for as long as it is open. A process that would overfill a card
// waits for the others, since streaming in a part of the card would be slower, and would change its draws.
std::shared_ptr<targets::Device> with_room(std::shared_ptr<targets::Device> device, const Job& job,
                                           const ModelOptions& options) {
  constexpr double kContextBytes = 300e6;  // that a driver takes for each process
  const targets::DeviceInfo& card = device->info();
  if (!card.is_gpu || card.memory == 0 || is_in_team(options)) return device;
  const double wanted = bytes_on_card(job, compiler::Variant::Gradient) +
                        (job.allows_float32 ? bytes_on_card(job, compiler::Variant::Float32Gradient) : 0);
  const double bytes = std::min(wanted, targets::usable_memory(card, job.device_memory)) + kContextBytes;
  const auto claim =
      std::make_shared<MemoryClaim>(card.identity(), bytes / static_cast<double>(card.memory), [&] {
        if (!options.output) return;
        options.output(fmt::format("Waiting for other stanpede processes to leave {:.0f} MB of {} free.\n",
                                   bytes / (1 << 20), card.id));
      });
  return {device.get(), [device, claim](targets::Device*) {}};
}

void tell_of_idle_cores(const ModelOptions& options) {
  if (!options.over_ranks || !options.output) return;
  if (const std::optional<ranks::Binding> binding = ranks::binding_with_idle_cores()) {
    options.output(fmt::format(
        "mpirun has bound this rank to {} of the {} cores. To use them all, give it --bind-to none.\n",
        binding->own_cores, binding->launchers_cores));
  }
}

void tell_of_idle_device(const targets::DeviceInfo& device, const ModelOptions& options) {
  if (!options.output) return;
  options.output(
      fmt::format("{} has no float64, so it serves only sampling in mixed precision. The rest runs on cpu.\n",
                  device.id));
}

struct Installed {
  std::shared_ptr<targets::Device> device;
  std::unique_ptr<targets::Executable> gradient;  // on a device without float64, the float32 one or none
};

// Puts one shard's gradient on whichever device it is asked to.
class Installer {
 public:
  // `named` is null if the device is to be chosen.
  Installer(const compiler::Compiler& compiler, const compiler::Pipeline& density, compiler::Shard shard,
            const ModelOptions& options, int chains, const targets::Device* named)
      : compiler_(compiler),
        options_(options),
        gradient_(density, shard),
        float32_(density, shard, compiler::Variant::Float32Gradient),
        job_{.demand = named == nullptr || named->target().gpu ? gradient_.demand() : compiler::Demand{},
             .chains = std::max(chains, 1),
             .cores = options.cores,
             .lanes = compiler.host()->target().processor.lanes,
             .device_memory = options.device_memory,
             .processes = options.processes} {}

  const Job& job() const { return job_; }

  // Comes before any installation.
  void forecast_variants(Placement& placement) {
    placement.typical = gradient_.typical_job();
    job_.shares = placement.typical.shares;
    if (placement.obstacle.empty() && job_.shares.float32_work == 0)
      placement.obstacle = "none of its loops can run in float32";
    job_.allows_float32 = options_.allows_float32 && placement.obstacle.empty();
  }

  Installed install(std::shared_ptr<targets::Device> device) {
    device = with_room(std::move(device), job_, options_);
    if (!device->info().has_float64)
      return {device, job_.allows_float32 ? compiler_.compile(float32_, *device) : nullptr};
    return {device, compiler_.compile(gradient_, *device,
                                      room_for(job_, device->info(), compiler::Variant::Gradient))};
  }

  Installed install_on_best(compiler::Choice& choice) {
    const auto time = [&](const targets::DeviceInfo& device) {
      return time_once(job_, device,
                       [&]() -> const targets::Executable& { return *tried(device.id).gradient; });
    };
    // The chains' memory must fit too.
    const auto take = [&](const targets::DeviceInfo& card) { tried(card.id).gradient->open(job_.chains); };
    choice = choose_device(
        job_, {[](std::string_view family) { return targets::list_devices(family); }, time, take});
    if (!choice.refusal.empty() && options_.output)
      options_.output(fmt::format("{}\nThe model runs on {} instead.\n", choice.refusal, choice.device));
    return std::move(tried(choice.device));
  }

 private:
  Installed& tried(const std::string& id) {
    Installed& installed = tried_[id];
    if (installed.gradient) return installed;
    if (id == compiler_.host()->info().id) return installed = install(compiler_.host());
    return installed = install(targets::open_device(
               is_in_team(options_) ? card_of_this_rank(id.substr(0, id.find(':'))) : id));
  }

  const compiler::Compiler& compiler_;
  const ModelOptions& options_;
  compiler::Gradient gradient_;
  compiler::Gradient float32_;
  Job job_;
  std::map<std::string, Installed> tried_;
};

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

compiler::Options compiler_options(const ModelOptions& options) {
  return {options.device_memory, options.cores, options.seed, options.output, options.dump};
}

Placement place(const compiler::Compiler& compiler, const compiler::Pipeline& density, int dimension,
                Devices named, const ModelOptions& options, const Part& part) {
  Placement placement{.devices = std::move(named), .part = part};
  placement.devices.resize(std::max<size_t>(placement.devices.size(), 1));
  const int count = static_cast<int>(placement.devices.size());
  const int shards = options.split == Split::Rows ? count * part.count : 1;
  placement.obstacle = obstacle_to_float32(density.program(), count * part.count);
  std::vector<std::unique_ptr<targets::Executable>> parts;
  for (int k = 0; k < count; ++k) {
    const compiler::Shard shard{shards == 1 ? 0 : part.index + k, shards};
    const Part first{options.split, 0, count * part.count};
    std::shared_ptr<targets::Device>& device = placement.devices[k];
    Installer installer(compiler, density, shard, options, first.slots_of(options.chains), device.get());
    if (k == 0) {
      installer.forecast_variants(placement);
      placement.cycles = shards * compiler::typical_cycles(placement.typical);
    }
    Installed installed = device ? installer.install(device) : installer.install_on_best(placement.choice);
    device = std::move(installed.device);
    if (!device->info().has_float64) {
      if (!installer.job().allows_float32) tell_of_idle_device(device->info(), options);
      placement.float32 = std::exchange(installed.gradient, installer.install(compiler.host()).gradient);
    }
    parts.push_back(std::move(installed.gradient));
    if (k == 0) {
      placement.info = device->info();
      placement.job = installer.job();
    } else {
      placement.info.id += "," + device->info().id;
      placement.info.name += ", " + device->info().name;
    }
  }
  if (placement.obstacle.empty() && !has_room_for_float32(placement.job, placement.info))
    placement.obstacle = fmt::format("{} has no room for a second copy of the data", placement.info.id);
  if (!placement.info.is_gpu) tell_of_idle_cores(options);
  placement.gradient = join_devices(std::move(parts), options.split, dimension);
  return placement;
}

}  // namespace stanpede::model
