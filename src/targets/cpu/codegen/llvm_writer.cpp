#include "targets/cpu/codegen/llvm_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace stanpede::targets::cpu {
namespace {

struct ElementFacts {
  const char* type;
  const char* suffix;  // in an intrinsic's name
  int size;
};

const ElementFacts& facts(Element element) {
  static constexpr ElementFacts kFacts[] = {{"double", "f64", 8}, {"i64", "i64", 8}, {"i32", "i32", 4},
                                            {"i1", "i1", 1},      {"ptr", "p0", 8},  {"float", "f32", 4}};
  return kFacts[static_cast<int>(element)];
}

std::string type_of(Element element, int lanes) { return Reg{element, lanes}.type(); }

std::string suffix_of(const Reg& a) {
  return a.is_vector() ? fmt::format("v{}{}", a.lanes, facts(a.element).suffix) : facts(a.element).suffix;
}

std::string list(const Regs& regs, std::string (Reg::*show)() const) {
  std::string text;
  for (const Reg& reg : regs) text += (text.empty() ? "" : ", ") + (reg.*show)();
  return text;
}

std::string tagged(std::string access, AliasClass alias) {
  return alias.tag < 0 ? access : fmt::format("{}, !tbaa !{}", access, alias.tag);
}

std::string attributes_of(Purity purity) {
  if (purity == Purity::Pure) return " nounwind willreturn memory(none)";
  return purity == Purity::Cold ? " nounwind cold" : " nounwind";
}

Reg alignment_of(Element element) { return int32(facts(element).size); }

}  // namespace

std::string Reg::type() const {
  return is_vector() ? fmt::format("<{} x {}>", lanes, facts(element).type) : facts(element).type;
}

// A float is written as the double that equals it.
Reg real(double number, Element element) {
  if (element == Element::F32) number = static_cast<float>(number);
  return {element, 1, fmt::format("0x{:016X}", std::bit_cast<uint64_t>(number))};
}
Reg int32(int64_t number) { return {Element::I32, 1, std::to_string(static_cast<int32_t>(number))}; }
Reg int64(int64_t number) { return {Element::I64, 1, std::to_string(number)}; }
Reg zero(Element element) { return is_real(element) ? real(0, element) : Reg{element, 1, "0"}; }
Reg truth(bool holds) { return {Element::I1, 1, holds ? "true" : "false"}; }
Reg pointer(std::string name) { return {Element::Ptr, 1, std::move(name)}; }

Reg ramp(int lanes, int step, int first) {
  Regs steps;
  for (int64_t lane = 0; lane < lanes; ++lane) steps.push_back(int32(first + lane * step));
  return {Element::I32, lanes, '<' + list(steps, &Reg::typed) + '>'};
}

// To LLVM's type-based alias analysis, each class is a type of its own.
AliasClass ModuleWriter::new_alias_class(bool read_only) {
  int type = metadata_count_++;
  int tag = metadata_count_++;
  metadata_ +=
      fmt::format("!{0} = !{{!\"buffer {0}\", !0, i64 0}}\n!{1} = !{{!{0}, !{0}, i64 0, i64 {2:d}}}\n", type,
                  tag, read_only);
  return {tag};
}

std::string ModuleWriter::text() const {
  std::string text = functions_;
  for (const std::string& declaration : declarations_) text += declaration + '\n';
  return text + "\n!0 = !{!\"memory\"}\n" + metadata_;
}

FunctionWriter::FunctionWriter(ModuleWriter& module, std::string heading, std::string name,
                               const Regs& parameters)
    : module_(module), outliner_(std::move(heading), std::move(name), list(parameters, &Reg::typed)) {
  begin(new_label());
}

std::string FunctionWriter::take_body() {
  std::string body;
  for (Label label : order_)
    body += fmt::format("b{}:\n{}", label.index, std::exchange(blocks_[label.index], {}));
  return body;
}

void FunctionWriter::finish() {
  outliner_.finish_part(0, take_body());
  module_.define(outliner_.text());
}

Reg FunctionWriter::outline(const std::function<Reg()>& body) {
  int outer = std::exchange(part_, outliner_.add_part(part_));
  std::vector<Label> order = std::exchange(order_, {});
  begin(new_label());
  Reg last = body();
  outliner_.finish_part(part_, take_body(), last.typed());
  int inner = std::exchange(part_, outer);
  order_ = std::move(order);
  current_ = order_.back();
  Reg result = new_register(Element::I32, 1);
  blocks_[current_.index] += outliner_.call(inner, result.name);
  return result;
}

Reg FunctionWriter::new_register(Element element, int lanes) {
  int number = outliner_.add_register(part_, type_of(element, lanes), lanes * facts(Element::F64).size);
  return {element, lanes, fmt::format("%v{}", number)};
}

void FunctionWriter::put(std::string_view instruction) {
  blocks_[current_.index].append("  ").append(instruction).push_back('\n');
}

Reg FunctionWriter::assign(Element element, int lanes, std::string_view instruction) {
  Reg result = new_register(element, lanes);
  put(fmt::format("{} = {}", result.name, instruction));
  return result;
}

std::string FunctionWriter::external(const std::string& result, const std::string& name,
                                     const Regs& arguments, std::string_view attributes) {
  module_.declare(fmt::format("declare {} @{}({}){}", result, name, list(arguments, &Reg::type), attributes));
  return fmt::format("{} @{}({})", result, name, list(arguments, &Reg::typed));
}

Reg FunctionWriter::unary(std::string_view opcode, const Reg& a) {
  return assign(a.element, a.lanes, fmt::format("{} {}", opcode, a.typed()));
}

Reg FunctionWriter::binary(std::string_view opcode, const Reg& a, const Reg& b) {
  int lanes = std::max(a.lanes, b.lanes);
  Reg left = splat(a, lanes);
  return assign(a.element, lanes, fmt::format("{} {}, {}", opcode, left.typed(), splat(b, lanes).name));
}

Reg FunctionWriter::compare(std::string_view predicate, const Reg& a, const Reg& b) {
  int lanes = std::max(a.lanes, b.lanes);
  Reg left = splat(a, lanes);
  char kind = is_real(a.element) ? 'f' : 'i';
  return assign(Element::I1, lanes,
                fmt::format("{}cmp {} {}, {}", kind, predicate, left.typed(), splat(b, lanes).name));
}

Reg FunctionWriter::select(const Reg& condition, const Reg& a, const Reg& b) {
  int lanes = std::max({condition.lanes, a.lanes, b.lanes});
  Reg chosen = splat(a, lanes);
  if (condition.is_true()) return chosen;
  return assign(a.element, lanes, "select " + list({condition, chosen, splat(b, lanes)}, &Reg::typed));
}

Reg FunctionWriter::cast(std::string_view opcode, const Reg& a, Element to) {
  if (opcode == "fptosi.sat") {
    std::string name = fmt::format("llvm.{}.{}.{}", opcode, suffix_of({to, a.lanes}), suffix_of(a));
    return assign(to, a.lanes, "call " + external(type_of(to, a.lanes), name, {a}));
  }
  return assign(to, a.lanes, fmt::format("{} {} to {}", opcode, a.typed(), type_of(to, a.lanes)));
}

Reg FunctionWriter::convert(const Reg& a, Element to) {
  return a.element == to ? a : cast(to == Element::F32 ? "fptrunc" : "fpext", a, to);
}

Reg FunctionWriter::both(const Reg& a, const Reg& b) {
  if (a.is_true()) return b;
  return b.is_true() ? a : binary("and", a, b);
}

Reg FunctionWriter::negate(const Reg& condition) { return binary("xor", condition, truth(true)); }

Reg FunctionWriter::intrinsic(std::string_view name, Regs operands) {
  int lanes = 1;
  for (const Reg& operand : operands) lanes = std::max(lanes, operand.lanes);
  for (Reg& operand : operands) operand = splat(operand, lanes);
  const Reg& like = operands.front();
  std::string full_name = fmt::format("llvm.{}.{}", name, suffix_of(like));
  return assign(like.element, lanes, "call " + external(like.type(), full_name, operands));
}

Reg FunctionWriter::splat(const Reg& a, int lanes) {
  if (a.lanes >= lanes) return a;
  if (a.name.front() != '%') return {a.element, lanes, fmt::format("splat ({})", a.typed())};
  std::string type = type_of(a.element, lanes);
  Reg first = assign(a.element, lanes, fmt::format("insertelement {} poison, {}, i32 0", type, a.typed()));
  return assign(
      a.element, lanes,
      fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer", first.typed(), type, lanes));
}

Reg FunctionWriter::lane(const Reg& vector, const Reg& index) {
  if (!vector.is_vector()) return vector;
  return assign(vector.element, 1, "extractelement " + list({vector, index}, &Reg::typed));
}

void FunctionWriter::prefetch(const Reg& address) {
  // For reading, into all levels of the data cache.
  put("call " + external("void", "llvm.prefetch.p0", {address, int32(0), int32(3), int32(1)}));
}

Reg FunctionWriter::some_lanes(const Reg& vector, int first, int count) {
  if (vector.lanes <= count) return vector;
  return assign(vector.element, count,
                fmt::format("shufflevector {}, {} poison, {}", vector.typed(), vector.type(),
                            ramp(count, 1, first).typed()));
}

Reg FunctionWriter::bits(const Reg& mask) {
  Reg packed = assign(Element::I32, 1, fmt::format("bitcast {} to i{}", mask.typed(), mask.lanes));
  return assign(Element::I32, 1, fmt::format("zext i{} {} to i32", mask.lanes, packed.name));
}

Reg FunctionWriter::any(const Reg& mask) {
  if (!mask.is_vector()) return mask;
  return assign(Element::I1, 1, "call " + external("i1", "llvm.vector.reduce.or." + suffix_of(mask), {mask}));
}

Reg FunctionWriter::first_lane(const Reg& mask) {
  if (!mask.is_vector()) return int32(0);
  return assign(Element::I32, 1, "call " + external("i32", "llvm.cttz.i32", {bits(mask), truth(true)}));
}

Reg FunctionWriter::sum(const Reg& vector) {
  if (vector.element == Element::I32) {
    return assign(Element::I32, 1,
                  "call " + external("i32", "llvm.vector.reduce.add." + suffix_of(vector), {vector}));
  }
  std::string name = "llvm.vector.reduce.fadd." + suffix_of(vector);
  return assign(
      vector.element, 1,
      "call reassoc " + external(type_of(vector.element, 1), name, {real(-0.0, vector.element), vector}));
}

Reg FunctionWriter::greatest(const Reg& integers) {
  if (!integers.is_vector()) return integers;
  std::string name = "llvm.vector.reduce.smax." + suffix_of(integers);
  return assign(Element::I32, 1, "call " + external("i32", name, {integers}));
}

Reg FunctionWriter::stack_slot(Element element, int lanes, int count) {
  Reg slot = new_register(Element::Ptr, 1);
  outliner_.make_slot(register_count() - 1, fmt::format("[{} x {}]", count, type_of(element, lanes)));
  return slot;
}

Reg FunctionWriter::stack_pointer() {
  return assign(Element::Ptr, 1, "call " + external("ptr", "llvm.frameaddress.p0", {int32(0)}));
}

Reg FunctionWriter::address(const Reg& base, Element element, const Reg& index, int stride) {
  if (index.name == "0") return base;
  return assign(
      Element::Ptr, index.lanes,
      fmt::format("getelementptr {}, {}, {}", type_of(element, stride), base.typed(), index.typed()));
}

Reg FunctionWriter::byte_address(const Reg& base, size_t offset) {
  return assign(Element::Ptr, 1, fmt::format("getelementptr i8, {}, i64 {}", base.typed(), offset));
}

Reg FunctionWriter::load(Element element, int lanes, const Reg& address, AliasClass alias) {
  std::string access =
      fmt::format("load {}, {}, align {}", type_of(element, lanes), address.typed(), facts(element).size);
  return assign(element, lanes, tagged(access, alias));
}

Reg FunctionWriter::load_afresh(const Reg& address, AliasClass alias) {
  return assign(Element::I32, 1,
                tagged(fmt::format("load volatile i32, {}, align 4", address.typed()), alias));
}

void FunctionWriter::store(const Reg& value, const Reg& address, AliasClass alias) {
  put(tagged(fmt::format("store {}, {}, align {}", value.typed(), address.typed(), facts(value.element).size),
             alias));
}

void FunctionWriter::masked_store(const Reg& value, const Reg& address, const Reg& mask, AliasClass alias) {
  std::string name = fmt::format("llvm.masked.store.{}.p0", suffix_of(value));
  put(tagged("call " + external("void", name, {value, address, alignment_of(value.element), mask}), alias));
}

Reg FunctionWriter::gather(Element element, const Reg& addresses, AliasClass alias) {
  Reg unused{element, addresses.lanes, "poison"};
  std::string name = fmt::format("llvm.masked.gather.{}.{}", suffix_of(unused), suffix_of(addresses));
  Regs arguments{addresses, alignment_of(element), splat(truth(true), addresses.lanes), unused};
  return assign(element, addresses.lanes, tagged("call " + external(unused.type(), name, arguments), alias));
}

void FunctionWriter::scatter(const Reg& value, const Reg& addresses, const Reg& mask, AliasClass alias) {
  int lanes = addresses.lanes;
  Regs arguments{splat(value, lanes), addresses, alignment_of(value.element), splat(mask, lanes)};
  std::string name =
      fmt::format("llvm.masked.scatter.{}.{}", suffix_of(arguments.front()), suffix_of(addresses));
  put(tagged("call " + external("void", name, arguments), alias));
}

Reg FunctionWriter::call(Element result, int lanes, std::string_view name, const Regs& arguments,
                         Purity purity) {
  return assign(result, lanes,
                fmt::format("call fastcc {} @{}({}){}", type_of(result, lanes), name,
                            list(arguments, &Reg::typed), attributes_of(purity)));
}

// The call goes through a stub. With `nonlazybind` it would go through the GOT, and LLVM 19's JITLink
// rewrites such a call wrongly if its target lies below 4 GB, as `sin` does in a Python that is not
// position-independent.
Reg FunctionWriter::call_host(Element result, std::string_view name, const Regs& arguments, Purity purity) {
  std::string attributes = attributes_of(purity);
  return assign(result, 1,
                "call " + external(type_of(result, 1), fmt::format("host.{}", name), arguments, attributes));
}

void FunctionWriter::leave(const Reg& result) { put("ret " + result.typed()); }

FunctionWriter::Label FunctionWriter::new_label() {
  blocks_.emplace_back();
  return {static_cast<int>(blocks_.size()) - 1};
}

void FunctionWriter::begin(Label label) {
  order_.push_back(label);
  current_ = label;
}

void FunctionWriter::jump(Label to) { put(fmt::format("br label %b{}", to.index)); }

void FunctionWriter::branch(const Reg& condition, Label then, Label otherwise) {
  put(fmt::format("br {}, label %b{}, label %b{}", condition.typed(), then.index, otherwise.index));
}

Regs FunctionWriter::new_registers(const Regs& like) {
  Regs made;
  for (const Reg& reg : like) made.push_back(new_register(reg.element, reg.lanes));
  return made;
}

void FunctionWriter::merge(Label at, const Regs& merged, const Arrival& one, const Arrival& other) {
  std::string phis;
  for (size_t k = 0; k < merged.size(); ++k) {
    phis += fmt::format("  {} = phi {} [{}, %b{}], [{}, %b{}]\n", merged[k].name, merged[k].type(),
                        one.values[k].name, one.from.index, other.values[k].name, other.from.index);
  }
  blocks_[at.index].insert(0, phis);
}

Regs FunctionWriter::choose(const Reg& condition, const Branch& then, const Branch& otherwise) {
  Label first = new_label(), second = new_label(), after = new_label();
  auto write = [&](Label label, const Branch& side) {
    begin(label);
    Regs values = side();
    jump(after);
    return Arrival{current_, std::move(values)};
  };
  branch(condition, first, second);
  Arrival one = write(first, then);
  Arrival other = write(second, otherwise);
  Regs merged = new_registers(one.values);
  merge(after, merged, one, other);
  begin(after);
  return merged;
}

void FunctionWriter::when(const Reg& condition, const std::function<void()>& then) {
  Label inside = new_label(), after = new_label();
  branch(condition, inside, after);
  begin(inside);
  then();
  jump(after);
  begin(after);
}

void FunctionWriter::leave_if(const Reg& condition, const std::function<Reg()>& last_words) {
  Label inside = new_label(), after = new_label();
  branch(condition, inside, after);
  begin(inside);
  leave(last_words());
  begin(after);
}

Regs FunctionWriter::repeat(const Reg& go, const Regs& starts, const std::function<Regs(const Regs&)>& body) {
  Label top = new_label(), after = new_label();
  Arrival before{current_, starts};
  branch(go, top, after);
  begin(top);
  Regs carries = new_registers(starts);
  Regs next = body(carries);
  Arrival again{current_, Regs(next.begin() + 1, next.end())};
  branch(next.front(), top, after);
  merge(top, carries, before, again);
  Regs results = new_registers(starts);
  merge(after, results, before, again);
  begin(after);
  return results;
}

Regs FunctionWriter::count(const Reg& n, int step, const Regs& starts,
                           const std::function<Regs(const Reg&, const Regs&)>& body) {
  Regs counted{int32(0)};
  counted.insert(counted.end(), starts.begin(), starts.end());
  Regs results = repeat(compare("sgt", n, int32(0)), counted, [&](const Regs& carries) {
    Regs next = body(carries.front(), Regs(carries.begin() + 1, carries.end()));
    // The last step of a vector loop may pass the largest i32, but not the largest u32.
    Reg following = binary(step == 1 ? "add nuw nsw" : "add nuw", carries.front(), int32(step));
    next.insert(next.begin(), {compare("ult", following, n), following});
    return next;
  });
  return {results.begin() + 1, results.end()};
}

void FunctionWriter::count(int n, bool unrolled, const std::function<void(const Reg&)>& body) {
  if (unrolled) {
    for (int i = 0; i < n; ++i) body(int32(i));
    return;
  }
  count(int32(n), 1, {}, [&](const Reg& i, const Regs&) {
    body(i);
    return Regs{};
  });
}

}  // namespace stanpede::targets::cpu
