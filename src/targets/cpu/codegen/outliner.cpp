#include "targets/cpu/codegen/outliner.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace stanpede::targets::cpu {
namespace {

constexpr char kCallMark = '$';

std::set<int> registers_in(const std::string& text) {
  std::set<int> numbers;
  for (size_t at = text.find("%v"); at != std::string::npos; at = text.find("%v", at + 1)) {
    numbers.insert(std::atoi(&text[at + 2]));
  }
  return numbers;
}

}  // namespace

Outliner::Outliner(std::string heading, std::string name, std::string parameters)
    : heading_(std::move(heading)), name_(std::move(name)), parameters_(std::move(parameters)) {}

int Outliner::add_part(int parent) {
  parts_.push_back({parent});
  return static_cast<int>(parts_.size()) - 1;
}

std::string Outliner::call(int part, const std::string& result) {
  parts_[part].call =
      fmt::format("  {} = call fastcc i32 @{}.{}({}, ptr %frame)\n", result, name_, part, parameters_);
  return fmt::format("{}{}\n", kCallMark, part);
}

void Outliner::finish_part(int part, std::string body, std::string result) {
  parts_[part].body = std::move(body);
  parts_[part].result = std::move(result);
}

int Outliner::add_register(int part, std::string type, int bytes) {
  registers_.push_back({part, std::move(type), bytes});
  return register_count() - 1;
}

// 0 if `part` does not lie within `ancestor`.
int Outliner::child_towards(int ancestor, int part) const {
  while (part != 0 && parts_[part].parent != ancestor) part = parts_[part].parent;
  return part;
}

void Outliner::route(int number, int user) {
  Register& shared = registers_[number];
  if (shared.part == user) return;
  if (shared.offset < 0) {
    // A vector that straddles two cache lines is slow to read back.
    shared.offset = (frame_size_ + shared.bytes - 1) / shared.bytes * shared.bytes;
    frame_size_ = shared.offset + shared.bytes;
  }
  int towards_user = child_towards(shared.part, user);
  (towards_user != 0 ? parts_[towards_user].stored_before_call : parts_[shared.part].stored_on_exit)
      .insert(number);
  int towards_maker = child_towards(user, shared.part);
  (towards_maker != 0 ? parts_[towards_maker].loaded_after_call : parts_[user].loaded_on_entry)
      .insert(number);
}

std::string Outliner::transfers(const std::set<int>& numbers, bool loads) {
  std::string text;
  for (int number : numbers) {
    const Register& shared = registers_[number];
    int address = address_count_++;
    text += fmt::format("  %f{} = getelementptr i8, ptr %frame, i32 {}\n", address, shared.offset);
    text += loads ? fmt::format("  %v{} = load {}, ptr %f{}, align 8\n", number, shared.type, address)
                  : fmt::format("  store {} %v{}, ptr %f{}, align 8\n", shared.type, number, address);
  }
  return text;
}

std::string Outliner::text_of(int index, const std::string& slots) {
  const Part& part = parts_[index];
  std::string text =
      index == 0 ? fmt::format("define {} @{}({}) nounwind {{\n", heading_, name_, parameters_)
                 : fmt::format("define internal fastcc i32 @{}.{}({}, ptr noalias %frame) nounwind {{\n",
                               name_, index, parameters_);
  size_t from = part.body.find('\n') + 1;
  text += part.body.substr(0, from) + slots + transfers(part.loaded_on_entry, true);
  for (size_t mark = 0; (mark = part.body.find(kCallMark, from)) != std::string::npos;) {
    const Part& child = parts_[std::atoi(&part.body[mark + 1])];
    text += part.body.substr(from, mark - from) + transfers(child.stored_before_call, false);
    text += child.call + transfers(child.loaded_after_call, true);
    from = part.body.find('\n', mark) + 1;
  }
  text += part.body.substr(from) + transfers(part.stored_on_exit, false);
  return text + (index == 0 ? "" : fmt::format("  ret {}\n", part.result)) + "}\n\n";
}

std::string Outliner::text() {
  int count = static_cast<int>(parts_.size());
  for (int index = 0; count > 1 && index < count; ++index) {
    parts_[index].used = registers_in(parts_[index].body);
    // Stack memory that is shared must outlive the part that asked for it.
    for (int number : parts_[index].used) {
      if (!registers_[number].slot.empty() && registers_[number].part != index) registers_[number].part = 0;
    }
  }
  for (int index = 0; index < count; ++index) {
    for (int number : parts_[index].used) route(number, index);
  }

  std::vector<std::string> slots(count);
  if (count > 1) slots[0] = fmt::format("  %frame = alloca [{} x i8], align 64\n", frame_size_);
  for (int number = 0; number < register_count(); ++number) {
    const Register& slot = registers_[number];
    if (!slot.slot.empty()) slots[slot.part] += fmt::format("  %v{} = alloca {}\n", number, slot.slot);
  }
  std::string text;
  for (int index = 0; index < count; ++index) text += text_of(index, slots[index]);
  return text;
}

}  // namespace stanpede::targets::cpu
