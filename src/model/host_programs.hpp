// The programs between unconstrained points and columns. They run on the host, and are compiled on first use.
#pragma once

#include <map>
#include <mutex>

#include "model/lowered.hpp"

namespace stanpede::model {

// It refers to all its arguments. Model says what the members do.
class HostPrograms {
 public:
  // Holds `compiling` while it uses the compiler.
  HostPrograms(const syntax::Program& program, const Lowered& lowered, compiler::Compiler& compiler,
               const ModelOptions& options, std::mutex& compiling);

  const std::vector<Variable>& variables() const { return variables_; }
  std::unique_ptr<OutputWriter> open_outputs(const Keep& keep);
  std::vector<double> unconstrain(std::span<const double> columns);

 private:
  struct Code {
    std::unique_ptr<targets::Executable> executable;
    std::vector<int> order;  // where each column is, among the packed results or inputs
  };
  class Writer;

  const Code& outputs(const Keep& keep);
  const Code& inverse(lower::Constraints constraints);
  std::unique_ptr<targets::Executable> compile(const char* name, ir::Program program);
  std::string invert(std::span<const double> columns, lower::Constraints constraints,
                     std::span<double> point);
  bool rounds_to(std::span<const double> point, std::span<const double> columns);

  const Lowered& lowered_;
  compiler::Compiler& compiler_;
  const ModelOptions& options_;
  std::vector<Variable> variables_;
  std::vector<bool> mixes_elements_;  // for each parameter, whether it has a type such as simplex

  std::mutex& compiling_;  // guards the rest
  std::map<std::vector<bool>, Code> outputs_;
  std::map<lower::Constraints, Code> inverses_;
};

}  // namespace stanpede::model
