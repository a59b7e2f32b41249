// The passes' remarks as the user reads them. The passes give the lines and the causes; the program's text
// only adds the names of variables.
#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/remarks.hpp"

namespace stanpede::syntax {
struct Program;
}

namespace stanpede::compiler {

struct Note {
  int line;
  std::string text;
  auto operator<=>(const Note&) const = default;
};

// What the remarks are weighed against.
struct Backdrop {
  double density_work = 0;
  double gradient_work = 0;
  std::map<int, double> parallel_runs;  // by the line of a loop
};

// For each line that has a loop, how many runs of its costliest go side by side. Takes a scheduled program.
std::map<int, double> parallel_runs_of_loops(const ir::Program& program);

// Minor remarks are left out, but never one on work that a GPU cannot do.
std::set<Note> put_in_words(const analysis::Remarks& remarks, const syntax::Program& program,
                            const Backdrop& backdrop);

}  // namespace stanpede::compiler
