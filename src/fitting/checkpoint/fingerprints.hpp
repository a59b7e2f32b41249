// What a checkpoint knows its program and data by.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/data_file.hpp"
#include "support/source.hpp"

namespace stanpede::syntax {
struct Program;
}

namespace stanpede::fitting {

struct Fingerprints {
  std::string program;                      // with its included files, but not its comments or layout
  std::map<std::string, std::string> data;  // the values of each declared variable, however they are written
};

// `program` is what `source` has given.
Fingerprints take_fingerprints(const SourceFile& source, const std::vector<std::string>& include_paths,
                               const syntax::Program& program, const io::DataFile& data);

}  // namespace stanpede::fitting
