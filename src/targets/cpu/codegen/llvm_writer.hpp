// Writes LLVM's assembly language. Text is quick to make, needs none of LLVM's headers, and is its own cache
// key.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "targets/cpu/codegen/outliner.hpp"

namespace stanpede::targets::cpu {

enum class Element : uint8_t { F64, I64, I32, I1, Ptr, F32 };

constexpr bool is_real(Element element) { return element == Element::F64 || element == Element::F32; }

// A register or a literal: a scalar if it has one lane, else a vector.
struct Reg {
  Element element = Element::F64;
  int lanes = 1;
  std::string name;

  std::string type() const;
  std::string typed() const { return type() + ' ' + name; }
  bool is_true() const { return name == "true"; }
  bool is_vector() const { return lanes > 1; }
};

using Regs = std::vector<Reg>;

Reg real(double number, Element element = Element::F64);
Reg int32(int64_t number);
Reg int64(int64_t number);
Reg zero(Element element);
Reg truth(bool holds);
Reg pointer(std::string name);
// The i32 vector first, first + step...
Reg ramp(int lanes, int step = 1, int first = 0);

// Accesses of two different classes never overlap. The default class may overlap any.
struct AliasClass {
  int tag = -1;
};

enum class Purity : uint8_t { Pure, Impure, Cold };

class ModuleWriter {
 public:
  AliasClass new_alias_class(bool read_only = false);
  void declare(std::string declaration) { declarations_.insert(std::move(declaration)); }
  // True the first time that a name is claimed: the caller then defines it.
  bool claim(const std::string& name) { return claimed_.insert(name).second; }
  void define(std::string_view function) { functions_ += function; }
  std::string text() const;

 private:
  std::set<std::string> declarations_;
  std::set<std::string> claimed_;
  std::string functions_;
  std::string metadata_;
  int metadata_count_ = 1;
};

// Where an operation takes a vector, a scalar stands for the same value in every lane.
class FunctionWriter {
 public:
  // `heading` is what stands between "define" and the name.
  FunctionWriter(ModuleWriter& module, std::string heading, std::string name, const Regs& parameters);
  // Adds the function to its module.
  void finish();

  ModuleWriter& module() const { return module_; }
  int register_count() const { return outliner_.register_count(); }

  Reg unary(std::string_view opcode, const Reg& a);
  Reg binary(std::string_view opcode, const Reg& a, const Reg& b);
  Reg compare(std::string_view predicate, const Reg& a, const Reg& b);
  Reg select(const Reg& condition, const Reg& a, const Reg& b);
  Reg cast(std::string_view opcode, const Reg& a, Element to);
  // A real as an F32 or an F64.
  Reg convert(const Reg& a, Element to);
  Reg both(const Reg& a, const Reg& b);
  Reg negate(const Reg& condition);
  // One whose operands and result all have one type, such as "sqrt" or "smin".
  Reg intrinsic(std::string_view name, Regs operands);

  Reg splat(const Reg& a, int lanes);
  Reg lane(const Reg& vector, const Reg& index);

  Reg some_lanes(const Reg& vector, int first, int count);
  // An i32 with a bit for each lane.
  Reg bits(const Reg& mask);
  Reg any(const Reg& mask);
  Reg first_lane(const Reg& mask);
  Reg sum(const Reg& vector);
  Reg greatest(const Reg& integers);

  Reg stack_slot(Element element, int lanes, int count = 1);
  Reg stack_pointer();
  // The index counts runs of `stride` elements.
  Reg address(const Reg& base, Element element, const Reg& index, int stride = 1);
  Reg byte_address(const Reg& base, size_t offset);
  Reg load(Element element, int lanes, const Reg& address, AliasClass alias = {});
  // Of an i32 that another thread may change.
  Reg load_afresh(const Reg& address, AliasClass alias);
  void store(const Reg& value, const Reg& address, AliasClass alias = {});
  void prefetch(const Reg& address);
  void masked_store(const Reg& value, const Reg& address, const Reg& mask, AliasClass alias);
  Reg gather(Element element, const Reg& addresses, AliasClass alias);
  void scatter(const Reg& value, const Reg& addresses, const Reg& mask, AliasClass alias);

  // Calls a function of this module.
  Reg call(Element result, int lanes, std::string_view name, const Regs& arguments, Purity purity);
  // Declares and calls one of the host's.
  Reg call_host(Element result, std::string_view name, const Regs& arguments, Purity purity);
  void leave(const Reg& result);

  // Puts what `body` writes in a function of its own. Gives the i32 with which it ends or leaves.
  Reg outline(const std::function<Reg()>& body);

  using Branch = std::function<Regs()>;
  Regs choose(const Reg& condition, const Branch& then, const Branch& otherwise);
  void when(const Reg& condition, const std::function<void()>& then);
  // If the condition holds, runs `last_words` and returns what it gives.
  void leave_if(const Reg& condition, const std::function<Reg()>& last_words);
  // Runs while `go` holds. The body gives whether to go on, then the carries.
  Regs repeat(const Reg& go, const Regs& starts, const std::function<Regs(const Regs& carries)>& body);
  // Visits the i32s 0, step, 2 step... below `n`.
  Regs count(const Reg& n, int step, const Regs& starts,
             const std::function<Regs(const Reg& i, const Regs& carries)>& body);
  void count(int n, bool unrolled, const std::function<void(const Reg& i)>& body);

 private:
  struct Label {
    int index = 0;
  };
  struct Arrival {
    Label from;
    Regs values;
  };

  Reg new_register(Element element, int lanes);
  Reg assign(Element element, int lanes, std::string_view instruction);
  void put(std::string_view instruction);
  // Declares the function, and gives the instruction that calls it.
  std::string external(const std::string& result, const std::string& name, const Regs& arguments,
                       std::string_view attributes = {});
  std::string take_body();
  Label new_label();
  void begin(Label label);
  void jump(Label to);
  void branch(const Reg& condition, Label then, Label otherwise);
  Regs new_registers(const Regs& like);
  void merge(Label at, const Regs& merged, const Arrival& one, const Arrival& other);

  ModuleWriter& module_;
  Outliner outliner_;
  int part_ = 0;
  std::vector<std::string> blocks_;
  std::vector<Label> order_;
  Label current_;
};

}  // namespace stanpede::targets::cpu
