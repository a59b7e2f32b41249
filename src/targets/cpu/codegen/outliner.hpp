// Outlining: the parts of a long function become functions of their own, since LLVM's time grows much faster
// than a function's length.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace stanpede::targets::cpu {

// The parts are written as if they were one function: a register, %v and its number, may be used in any part
// that its definition dominates. Those that cross between parts are then passed through a frame on the stack.
class Outliner {
 public:
  // Part 0 is the function itself. `heading` precedes its parameters, which every part may use.
  Outliner(std::string heading, std::string name, std::string parameters);

  int add_part(int parent);
  // Stands in the parent's text for the call, which leaves the part's i32 result in `result`.
  std::string call(int part, const std::string& result);
  // `body` starts with a label. All of a part but the first ends without a terminator, and returns `result`.
  void finish_part(int part, std::string body, std::string result = {});

  int add_register(int part, std::string type, int bytes);
  // Makes the register the address of stack memory of this type.
  void make_slot(int number, std::string type) { registers_[number].slot = std::move(type); }
  int register_count() const { return static_cast<int>(registers_.size()); }

  std::string text();

 private:
  struct Part {
    int parent = 0;
    std::string body;
    std::string result;
    std::string call;
    std::set<int> used;
    // The registers to load or store at each point.
    std::set<int> loaded_on_entry, stored_on_exit, stored_before_call, loaded_after_call;
  };

  struct Register {
    int part = 0;
    std::string type;
    int bytes = 0;
    std::string slot;
    int offset = -1;  // in the frame
  };

  void route(int number, int user);
  int child_towards(int ancestor, int part) const;
  std::string transfers(const std::set<int>& numbers, bool loads);
  std::string text_of(int index, const std::string& slots);

  std::string heading_;
  std::string name_;
  std::string parameters_;
  std::vector<Part> parts_{1};
  std::vector<Register> registers_;
  int frame_size_ = 0;
  int address_count_ = 0;
};

}  // namespace stanpede::targets::cpu
