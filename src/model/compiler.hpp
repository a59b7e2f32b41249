// Takes a model's value-form programs through the passes, to code that runs.
#pragma once

#include <memory>
#include <string>

#include "compiler/pipeline.hpp"
#include "model/model.hpp"
#include "support/random.hpp"
#include "targets/device.hpp"

namespace stanpede::model {

class Compiler {
 public:
  explicit Compiler(const ModelOptions& options);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;

  // It refers to this compiler.
  ir::Evaluator evaluator();
  compiler::Pipeline pipeline(std::string name, ir::Program program);

  const std::shared_ptr<targets::Device>& host() const { return host_; }
  // `share`, if set, cuts the program for a device that cannot hold its data.
  std::unique_ptr<targets::Executable> compile(
      compiler::Pipeline pipeline, targets::Device& device,
      const std::function<compiler::Pipeline(int index, int count)>& share = {}) const;
  // For the host, and quickly rather than well.
  std::unique_ptr<targets::Executable> compile_plainly(compiler::Pipeline pipeline) const;

 private:
  std::vector<ir::TensorPtr> evaluate(ir::Program program);

  ModelOptions options_;
  std::shared_ptr<targets::Device> host_;
  RandomStream random_;
};

// Estimated work for one run, in additions.
double work_of(const ir::Program& program);

// The message, with the position and the Stan line.
std::string describe(const ir::Failure& failure);

// Throws InputError if the failure is a fault of the program, rather than the rejection of a point.
void stop_if_fatal(const ir::Failure& failure);

}  // namespace stanpede::model
