// A program lowered with the interpreter as its evaluator, and no pass.
#pragma once

#include <string>
#include <vector>

#include "ir/verifier.hpp"
#include "lower/lowering.hpp"
#include "model/readers.hpp"
#include "runtime/interpreter.hpp"
#include "support/errors.hpp"
#include "syntax/load.hpp"

namespace stanpede::testing {

inline void throw_if_failed(const ir::Runtime& runtime) {
  if (runtime.failure) throw InputError(runtime.failure->site->where, runtime.failure->message);
}

inline std::vector<double> run(const ir::Program& program, const std::vector<double>& point) {
  ir::verify(program, "lower");
  ir::Runtime runtime;
  std::vector<double> results = runtime::interpret(program, point, runtime);
  throw_if_failed(runtime);
  return results;
}

inline lower::Lowering lowered(const std::string& stan, const std::string& json = "{}") {
  std::vector<std::string> notes;
  const auto evaluate = [](const ir::Program& program) {
    ir::Runtime runtime;
    std::vector<ir::TensorPtr> results = runtime::interpret_results(program, {}, runtime);
    throw_if_failed(runtime);
    return results;
  };
  return {syntax::load_program(SourceFile{"test.stan", stan}, notes),
          model::data_reader(io::DataFile::from_text(json)), evaluate};
}

}  // namespace stanpede::testing
