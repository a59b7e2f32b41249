// A program's lowering, which holds all of its data. A rank that should keep only its share can let that go,
// and the data is then read again for each later use, such as the message of a rejection.
#pragma once

#include <mutex>

#include "compiler/compiler.hpp"
#include "lower/lowering.hpp"
#include "model/model.hpp"

namespace stanpede::model {

// It refers to the compiler and the options. Threads may share it.
class Lowered {
 public:
  Lowered(std::shared_ptr<const syntax::Program> program, const io::DataFile& data,
          compiler::Compiler& compiler, const ModelOptions& options);

  int dimension() const { return dimension_; }
  const std::vector<std::string>& columns() const { return columns_; }

  // Throws InputError if the data has to be read again, and has changed.
  std::shared_ptr<const lower::Lowering> get() const;

  // Does nothing unless the options say how to read the data again.
  void release_data();

 private:
  std::shared_ptr<const syntax::Program> program_;
  const ModelOptions& options_;
  size_t fingerprint_ = 0;  // of the data
  mutable std::mutex mutex_;
  std::shared_ptr<const lower::Lowering> held_;
  int dimension_;
  std::vector<std::string> columns_;
};

}  // namespace stanpede::model
