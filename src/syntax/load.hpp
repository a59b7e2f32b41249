// Text to typed tree. Everything here throws InputError for a faulty program.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/source.hpp"
#include "syntax/ast.hpp"

namespace stanpede::syntax {

// Reads, parses and type-checks a program. `notes` gains a line for the user if it has older syntax.
std::shared_ptr<const Program> load_program(const std::string& path, std::vector<std::string>& notes);

// The same for text in memory. #include looks beside the file that `source` names, then in `include_paths`.
std::shared_ptr<const Program> load_program(SourceFile source, std::vector<std::string>& notes,
                                            const std::vector<std::string>& include_paths = {});

// Parses the one definition, in the dialect of docs/library.md, that starts at byte `offset` of the file, in
// column 1 of line `line`. It is not type-checked.
Function parse_library_function(const std::shared_ptr<const SourceFile>& file, size_t offset, int line);

}  // namespace stanpede::syntax
