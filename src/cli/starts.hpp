// What --init asks for.
#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "inference/initialization.hpp"
#include "io/data_file.hpp"
#include "model/model.hpp"

namespace stanpede::cli {

class Starts {
 public:
  // Reads the files now, so that a fault in one shows before the model is compiled.
  explicit Starts(const SampleArguments& arguments);

  std::vector<inference::Position> find(const model::Model& model) const;

  // Many chains share a few starts, for the sake of nested R-hat. How many, or 0 if each has its own.
  int groups() const;

  // For the CSV's header.
  std::string describe() const;

 private:
  const SampleArguments& arguments_;
  double radius_ = inference::InitialValues().radius;
  std::vector<io::DataFile> files_;  // none, one, or one for each chain
};

}  // namespace stanpede::cli
