// Takes a model's value-form programs through the passes, to code that runs.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "compiler/forecast.hpp"
#include "compiler/pipeline.hpp"
#include "support/random.hpp"
#include "targets/device.hpp"

namespace stanpede::compiler {

struct Options {
  uint64_t device_memory = 0;                    // the most bytes to take on each device; 0 for no limit
  int cores = 1;                                 // that code for the host may use
  uint64_t seed = 0;                             // for random numbers in transformed data
  std::function<void(std::string_view)> output;  // takes what transformed data prints
  Dump dump;                                     // if set, takes the IR after each pass, and the emitted code
};

// A variant of the gradient of one shard of an optimised density, to which it refers. The choice of device
// prices it for several targets before one takes it, so it is differentiated only as often as the results
// would differ.
class Gradient {
 public:
  explicit Gradient(const Pipeline& density, Shard shard = {}, Variant variant = Variant::Gradient)
      : density_(density), shard_(shard), variant_(variant) {}

  // These two come before `take`, which hands the gradient over.
  Demand demand();
  Job typical_job();
  Pipeline take(const targets::Target& target);
  Pipeline slice(const targets::Target& target, int index, int count) const {
    return make(target, shard_.slice(index, count));
  }

 private:
  Pipeline make(const targets::Target& target, Shard shard) const;
  std::optional<Pipeline>& made_for(const targets::Target& target);

  const Pipeline& density_;
  Shard shard_;
  Variant variant_;
  std::optional<Pipeline> for_gpu_;  // it serves the CPU too, unless it is segmented
  std::optional<Pipeline> for_cpu_;
};

class Compiler {
 public:
  explicit Compiler(Options options);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;

  // It refers to this compiler.
  ir::Evaluator evaluator();
  Pipeline pipeline(std::string name, ir::Program program);

  const std::shared_ptr<targets::Device>& host() const { return host_; }
  // Finishes a pipeline for the host. The second does so quickly rather than well.
  std::unique_ptr<targets::Executable> compile(Pipeline pipeline) const;
  std::unique_ptr<targets::Executable> compile_plainly(Pipeline pipeline) const;
  // A device that cannot hold the shard's data gets it in slices. `memory`, unless 0, is the most bytes to
  // take there.
  std::unique_ptr<targets::Executable> compile(Gradient& gradient, targets::Device& device,
                                               uint64_t memory = 0) const;

 private:
  std::vector<ir::TensorPtr> evaluate(ir::Program program);

  Options options_;
  std::shared_ptr<targets::Device> host_;
  RandomStream random_;
};

// Estimated work for one run, in additions.
double work_of(const ir::Program& program);

// The message, with the position and the Stan line.
std::string describe(const ir::Failure& failure);

// Throws InputError if the failure is a fault of the program, rather than the rejection of a point.
void stop_if_fatal(const ir::Failure& failure);

}  // namespace stanpede::compiler
