#pragma once

#include <functional>
#include <string>

namespace stanpede {

struct ChildOutcome {
  bool succeeded = false;
  std::string crash;  // such as "Segmentation fault"; empty if the work returned
};

// Runs work that may crash in a copy of this process, which must have started no driver and no pool of
// threads. The copy shares the standard streams. An exception counts as a crash. Windows cannot copy a
// process, so there the work has a thread, and one that crashes is left asleep.
ChildOutcome run_in_child(const std::function<bool()>& work);

// Tells a forked child from the process that made this. The child has none of its threads, and cannot use
// its drivers.
class HomeProcess {
 public:
  HomeProcess();
  bool is_this_one() const;

 private:
  int id_;
};

// Gives PATH its usual value if it has none, for libraries that start programs.
void ensure_program_path();

}  // namespace stanpede
