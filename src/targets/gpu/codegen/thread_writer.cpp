#include "targets/gpu/codegen/thread_writer.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "analysis/affine.hpp"
#include "analysis/cost.hpp"
#include "analysis/nesting.hpp"
#include "support/errors.hpp"
#include "targets/gpu/codegen/invariant_loads.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Op;

bool is_positive(const ir::Value* value) {
  return value->is_constant() ? value->number > 0 : value->range.low > 0;
}

// C leaves overflow undefined, so it is spelt out unless the result's range rules it out.
std::string arithmetic(const ir::Value* result, const std::string& a, char op, const std::string& b) {
  const bool may_wrap =
      result->type == ir::kInt && (result->range.low <= INT32_MIN || result->range.high >= INT32_MAX);
  return may_wrap ? fmt::format("WRAP({}, {}, {})", a, op, b) : fmt::format("{} {} {}", a, op, b);
}

// With these names for the first two operands.
std::string expression(const ir::Stmt& stmt, const std::string& a, const std::string& b) {
  const ir::Values& operands = stmt.operands;
  const bool is_real = stmt.result()->is_real();
  const auto call = [&](const char* name) {
    return fmt::format("{}({}{}{})", name, a, b.empty() ? "" : ", ", b);
  };
  if (operands[0]->is_float32()) {
    if (stmt.op == Op::Exp || stmt.op == Op::Log || stmt.op == Op::Div)
      return call(fmt::format("{}_float", ir::name_of(stmt.op)).c_str());
    if (stmt.op == Op::Tanh) return call("tanh");
    if (stmt.op == Op::ToInt) return call("truncated_float");
  }
  switch (stmt.op) {
    case Op::Add: return arithmetic(stmt.result(), a, '+', b);
    case Op::Sub: return arithmetic(stmt.result(), a, '-', b);
    case Op::Mul: return arithmetic(stmt.result(), a, '*', b);
    case Op::Neg: return is_real ? "-" + a : arithmetic(stmt.result(), "0", '-', a);
    case Op::Div: return is_real || is_positive(operands[1]) ? a + " / " + b : call("quotient");
    case Op::Rem: return is_positive(operands[1]) ? a + " % " + b : call("remainder_of");
    case Op::Eq: return a + " == " + b;
    case Op::Ne: return a + " != " + b;
    case Op::Lt: return a + " < " + b;
    case Op::Le: return a + " <= " + b;
    case Op::And: return a + " & " + b;
    case Op::Or: return a + " | " + b;
    case Op::Not: return "!" + a;
    case Op::Select: return fmt::format("{} ? {} : {}", a, b, name_of(operands[2]));
    case Op::ToReal:
    case Op::ToF64: return "(double)" + a;
    case Op::ToF32: return "(float)" + a;
    case Op::ToInt: return call("truncated");
    case Op::Tanh: return call("flat_tanh");
    default: return call(ir::name_of(stmt.op));
  }
}

// An element of a private or shared array. NVIDIA's compilers split a signed index such as 6 - 6 * i into a
// pointer below the array and an offset, and then take the elements before that offset to be untouched.
std::string array_element(const std::string& array, const std::string& index) {
  return fmt::format("{}[(unsigned)({})]", array, index);
}

std::string element_at(const std::string& pointer, const std::string& index, int64_t stride) {
  if (stride == 1) return fmt::format("{}[{}]", pointer, index);
  return fmt::format("{}[(i64)({}) * {}]", pointer, index, stride);
}

// A float's address, so many floats after the start of the arena's element `offset` for a whole tile of
// chains.
std::string packed_address(const char* memory, int64_t offset, int tile, const std::string& within) {
  return fmt::format("(GLOBAL float*)({} + home - chain % {} + {}) + {}", memory, tile, offset * tile,
                     within);
}

// Whether the index changes within the loop in some way that is not affine in the counters.
bool is_irregular(const ir::Value* index, const ir::Stmt& loop) {
  return std::ranges::any_of(analysis::affine_form(index).terms, [&](const ir::AffineForm::Term& term) {
    if (!analysis::defined_in(loop, term.value)) return false;
    const auto counted = ir::as<ir::CountedOp>(*term.value->block->owner);
    return !counted || counted->index() != term.value;
  });
}

// In a block of the thread's own, all of whose values are at hand.
bool is_guarded_product(const ir::SelectOp& select, const ir::Stmt& user) {
  return select.if_true()->is(0.0) && select.if_false()->is(Op::Mul) && select.if_false()->is_real() &&
         select.stmt().parent == user.parent && user.parent->owner != nullptr;
}

// A loop is unrolled where its copies stay under this many instructions, so that private arrays become
// registers and loads overlap.
constexpr double kLongestUnrolled = 2048;
constexpr int64_t kMostCopies = 128;
constexpr int kPartialCopies = 8;
// Beside the sums of a loop that only adds.
constexpr int kMostLiftedLoads = 56;

// How many copies unrolling makes of a statement that is so long; nothing if it is not unrolled.
std::optional<double> unrolled_copies(const ir::Stmt& stmt, double length) {
  const auto loop = ir::as<ir::CountedOp>(stmt);
  if (!loop || !loop->trip_count()->is_constant()) return std::nullopt;
  const auto copies = static_cast<double>(bound_of(loop->trip_count()));
  return copies <= kMostCopies && copies * length <= kLongestUnrolled ? std::optional(copies) : std::nullopt;
}

double instructions_of(const ir::Stmt& stmt) {
  if (ir::is_scalar_op(stmt.op) && stmt.result()->is_float32())
    return ir::is_transcendental(stmt.op) ? 16 : 1;
  if (ir::is_math_op(stmt.op)) return stmt.op == Op::Abs ? 1 : 64;
  return stmt.op == Op::Div ? 16 : 1;
}

Unrolling unrolling_of(const ir::Stmt& stmt) {
  static const analysis::CostTable kCodeLength{
      .price = instructions_of,
      .runs = [](const ir::Stmt&) { return 1.0; },
      .revise = [](const ir::Stmt& inner,
                   double length) { return length * unrolled_copies(inner, length).value_or(1); }};
  if (!stmt.is_loop()) return Unrolling::None;
  const double length = 1 + analysis::cost_of(stmt.body(), kCodeLength);
  if (unrolled_copies(stmt, length)) return Unrolling::Full;
  // A thread that goes along a row of a matrix would otherwise wait for each element in turn.
  const auto map = ir::as<ir::MapOp>(stmt);
  const bool goes_along_row = map && map->trip_count()->is_constant() &&
                              kPartialCopies * length <= kLongestUnrolled &&
                              std::ranges::none_of(stmt.body().stmts, &ir::Stmt::is_loop);
  return goes_along_row ? Unrolling::Partial : Unrolling::None;
}

bool is_long_math(const ir::Stmt& stmt) {
  return ir::is_transcendental(stmt.op) || (stmt.op == Op::Div && stmt.result()->is_real());
}

}  // namespace

void ThreadWriter::outline_math_if_long(const std::vector<ir::Stmt*>& stmts, const std::string& kernel) {
  constexpr double kMostInlinedMath = 16384;  // instructions
  double length = 0;
  for (ir::Stmt* stmt : stmts)
    ir::walk(*stmt,
             [&](const ir::Stmt& inner) { length += is_long_math(inner) ? instructions_of(inner) : 0; });
  if (length > kMostInlinedMath) outlined_prefix_ = kernel;
}

std::string ThreadWriter::text_of(const ir::Value* value) const {
  if (!value->is_constant() || !is_emulated(value)) return name_of(value);
  return fmt::format("(i64){:#x}UL", std::bit_cast<uint64_t>(value->number));
}

std::string ThreadWriter::sum(const ir::Value* acc, const std::string& a, const std::string& b) const {
  return is_emulated(acc) ? fmt::format("add_f64({}, {})", a, b) : fmt::format("{} + {}", a, b);
}

// The regions pass has left any other use of float64 to the host.
std::string ThreadWriter::emulated_expression(const ir::Stmt& stmt) const {
  const std::string a = text_of(stmt.operands.front());
  const std::string b = text_of(stmt.operands.back());
  switch (stmt.op) {
    case Op::Add: return sum(stmt.result(), a, b);
    case Op::Sub: return sum(stmt.result(), a, b + " ^ SIGN_OF_F64");
    case Op::Neg: return a + " ^ SIGN_OF_F64";
    case Op::Select: return fmt::format("{} ? {} : {}", a, text_of(stmt.operands[1]), b);
    case Op::ToF32:
    case Op::ToF64: return fmt::format("{}({})", ir::name_of(stmt.op), a);
    default: throw InternalError(fmt::format("{} of f64 has no form on this device", ir::name_of(stmt.op)));
  }
}

void ThreadWriter::write_scalar(const ir::Stmt& stmt) {
  if (is_emulated(stmt.result()) || is_emulated(stmt.operands.back()))
    return define(stmt.result(), emulated_expression(stmt));
  const bool is_unary = stmt.operands.size() == 1;
  const std::string a = name_of(stmt.operands[0]);
  const std::string b = is_unary ? "" : name_of(stmt.operands[1]);
  if (outlined_prefix_.empty() || !is_long_math(stmt)) return define(stmt.result(), expression(stmt, a, b));
  const std::string type = variable_type(stmt.result());
  const std::string name = fmt::format("{}_{}_{}", outlined_prefix_, ir::name_of(stmt.op), type);
  if (outlined_.insert(name).second) {
    functions.line("OUTLINED {0} {1}({0} a{2}) {{ return {3}; }}", type, name,
                   is_unary ? "" : ", " + type + " b", expression(stmt, "a", is_unary ? "" : "b"));
  }
  define(stmt.result(), fmt::format("{}({}{})", name, a, is_unary ? "" : ", " + b));
}

void ThreadWriter::statement(const ir::Stmt& stmt) {
  if (ir::is_scalar_op(stmt.op)) return write_scalar(stmt);
  if (!stmt.blocks.empty()) {
    const Unrolling unrolling = unrolling_of(stmt);
    if (const auto plan = look_ahead(stmt, resources_.buffers); plan && unrolling != Unrolling::Full)
      return write_recurrence(stmt, *plan);
    return control(stmt, [&](const ir::Block& inner) { block(inner); }, unrolling);
  }
  switch (stmt.op) {
    case Op::Data: return declare_data(stmt.result());
    case Op::Alloc: return write_alloc(stmt.result());
    case Op::Load: return write_load(stmt);
    case Op::Store:
      return code.line("{} = {};", element(ir::AccessOp(stmt)), text_of(ir::StoreOp(stmt).value()));
    case Op::AddTo: return write_add(stmt);
    case Op::Print: return;  // it starts a message, and the host makes those
    case Op::Check: return write_check(stmt);
    default: throw InternalError(fmt::format("{} has no GPU form", ir::name_of(stmt.op)));
  }
}

// A thread keeps its first failure. After a rejection it may as well go on, which leaves the code free of
// branches, unless a loop might then never end.
void ThreadWriter::write_check(const ir::Stmt& stmt) {
  const std::string holds = name_of(ir::CheckOp(stmt).condition());
  const std::string fail = fmt::format("FAIL({});", resources_.sites.size());
  resources_.sites.push_back(stmt.site);
  if (stmt.site->kind == ir::Site::Kind::Reject && scope_.outlives_rejection)
    return code.line("if (!{}) {}", holds, fail);
  code.line("if (!{}) {{ {} goto {}; }}", holds, fail, escape());
}

void ThreadWriter::block(const ir::Block& block) {
  for (const ir::Stmt* stmt : block.stmts) statement(*stmt);
}

void ThreadWriter::define(const ir::Value* value, const std::string& expression) {
  code.line("const {} {} = {};", variable_type(value), name_of(value), expression);
}

// The values end with one for each variable.
void ThreadWriter::assign(const ir::Values& variables, const ir::Values& values) {
  const size_t skipped = values.size() - variables.size();
  for (size_t k = 0; k < variables.size(); ++k) {
    code.line("{} = {};", name_of(variables[k]), text_of(values[skipped + k]));
  }
}

void ThreadWriter::control(const ir::Stmt& stmt, const BlockWriter& write, Unrolling unrolling) {
  for (const ir::Value* result : stmt.results) code.line("{} {};", variable_type(result), name_of(result));
  stmt.op == Op::If ? write_if(stmt, write) : write_loop(stmt, write, unrolling);
}

void ThreadWriter::write_if(const ir::Stmt& stmt, const BlockWriter& write) {
  for (const ir::Block* side : stmt.blocks) {
    side == stmt.blocks[0] ? code.open("if ({})", name_of(ir::IfOp(stmt).condition())) : code.open("else");
    write(*side);
    assign(stmt.results, side->yields);
    code.close();
  }
}

// The results hold the carries between iterations.
void ThreadWriter::write_loop(const ir::Stmt& stmt, const BlockWriter& write, Unrolling unrolling) {
  const ir::Block& body = stmt.body();
  const std::string first = name_of(ir::ControlOp(stmt).control());
  const std::string go = fmt::format("go{}", labels_++);
  assign(stmt.results, stmt.operands);
  const auto outer_opaque = opaque_;
  declare_opaque_pointers(stmt);
  if (unrolling == Unrolling::Full) code.line("#pragma unroll");
  if (unrolling == Unrolling::Partial) code.line("#pragma unroll {}", kPartialCopies);

  if (stmt.op == Op::While) {
    code.open("for (int {0} = {1}; {0};)", go, first);
  } else {
    code.open("for (int {0} = 0; {0} < {1}; ++{0})", name_of(body.args[0]), first);
  }
  const size_t skipped = body.args.size() - stmt.results.size();
  for (size_t k = 0; k < stmt.results.size(); ++k) define(body.args[skipped + k], name_of(stmt.results[k]));
  const bool only_adds = stmt.op == Op::Loop && stmt.results.empty() && unrolling == Unrolling::None;
  only_adds ? holding_loads({&stmt}, kMostLiftedLoads, [&] { write(body); }) : write(body);
  assign(stmt.results, body.yields);
  if (stmt.op == Op::While) code.line("{} = {};", go, name_of(body.yields[0]));
  code.close();
  opaque_ = outer_opaque;
}

void ThreadWriter::holding_loads(const std::vector<const ir::Stmt*>& nest, int most,
                                 const std::function<void()>& write) {
  const auto outer = opaque_;
  for (ir::Value* buffer : with_too_many_invariant_loads(nest, most, resources_.buffers)) {
    if (!far_.contains(buffer)) continue;
    opaque_[buffer] = fmt::format("opaque{}", labels_++);
    code.line("GLOBAL {0}* {1} = (GLOBAL {0}*)opaque_here({2}, {3});", element_type(buffer), opaque_[buffer],
              name_of(buffer), buffer->is_float32() ? name_of(ir::CountedOp(*nest.back()).index()) : "0");
  }
  write();
  opaque_ = outer;
}

void ThreadWriter::write_recurrence(const ir::Stmt& loop, const Lookahead& plan) {
  control(loop, [&](const ir::Block& body) {
    for (const ir::Stmt* stmt : plan.body) statement(*stmt);
    code.open("if ({} + {} < {})", name_of(body.args[0]), kIterationsAhead,
              name_of(ir::LoopOp(loop).trip_count()));
    for (const auto& [load, stride] : plan.strides) {
      const std::string offset =
          fmt::format("(i64){} + {}", name_of(ir::LoadOp(*load).offset()), kIterationsAhead * stride);
      ir::Value* buffer = ir::LoadOp(*load).buffer();
      if (far_.contains(buffer)) code.line("PREFETCH(&{});", element(buffer, offset));
    }
    code.close();
  });
}

// Behind an opaque pointer a load would wait for the loop's earlier stores.
void ThreadWriter::write_load(const ir::Stmt& stmt) {
  ir::Value* buffer = ir::LoadOp(stmt).buffer();
  const std::string place = element(ir::AccessOp(stmt));
  const bool may_overtake = opaque_.contains(buffer) && read_only_.contains(buffer);
  define(stmt.result(), may_overtake ? fmt::format("UNWRITTEN({})", place) : place);
}

void ThreadWriter::write_alloc(ir::Value* buffer) {
  if (!resources_.buffers.fits_a_thread(buffer)) return declare_alloc(buffer);
  private_arrays.line("{} {}[{}];", element_type(buffer), name_of(buffer),
                      std::max<int64_t>(1, resources_.buffers.capacity(buffer)));
  declare_array(buffer);
}

std::string ThreadWriter::widened(const std::string& number, ir::Scalar from, ir::Scalar to) const {
  if (from != ir::Scalar::F32 || to == from) return number;
  return fmt::format("{}({})", has_float64() ? "(double)" : ir::name_of(Op::ToF64), number);
}

void ThreadWriter::open_private_sums(ir::Value* acc, int64_t count, PrivateSums types) {
  types.name = fmt::format("private_sum{}", labels_++);
  const PrivateSums& sums = private_sums[acc] = std::move(types);
  private_arrays.line("{} {}[{}];", element_type(sums.in_thread), sums.name, std::max<int64_t>(1, count));
  code.line("#pragma unroll");
  code.line("for (int element = 0; element < {}; ++element) {}[element] = 0;", count, sums.name);
}

void ThreadWriter::write_add(const ir::Stmt& stmt) {
  const ir::AddToOp add(stmt);
  ir::Value* acc = add.acc();
  const std::string index = name_of(add.offset());
  const bool is_private = private_sums.contains(acc);
  const std::string place =
      is_private ? array_element(private_sums[acc].name, index) : element(ir::AccessOp(stmt));
  const bool is_narrow = is_private && private_sums[acc].in_thread != acc->type.scalar;
  ir::Value* term = is_narrow ? add.value()->def->operands.front() : add.value();
  if (is_emulated(acc) && !is_narrow)
    return code.line("{} = {};", place, sum(acc, place, text_of(add.value())));
  // A product that is guarded against 0 * inf can then be fused with a sum in a register.
  if (const auto guard = ir::defined_by<ir::SelectOp>(term);
      guard && is_guarded_product(*guard, stmt) && !far_.contains(acc))
    return code.line("if (!{}) {} += {};", name_of(guard->condition()), place, name_of(guard->if_false()));
  if (acc->is_real()) return code.line("{} += {};", place, name_of(term));
  code.line("{0} = WRAP({0}, +, {1});", place, name_of(add.value()));
}

void ThreadWriter::escapable(Scope scope, const std::function<void()>& write) {
  const Scope outer = std::exchange(scope_, std::move(scope));
  code.open("{}", scope_.some_may_have_failed ? "if (failure == NO_FAILURE)" : "");
  write();
  code.close();
  if (!scope_.label.empty()) code.line("{}:;", scope_.label);
  scope_ = outer;
}

const std::string& ThreadWriter::escape() {
  if (scope_.label.empty()) scope_.label = fmt::format("done{}", labels_++);
  return scope_.label;
}

std::string ThreadWriter::element(ir::Value* buffer, const std::string& index) const {
  const auto stride = strides_.find(buffer);
  if (stride == strides_.end())
    return fmt::format("AT({}, {}, {})", element_type(buffer), name_of(buffer), index);
  if (!far_.contains(buffer)) return array_element(name_of(buffer), index);
  return element_at(name_of(buffer), index, stride->second);
}

std::string ThreadWriter::element(const ir::AccessOp& access) const {
  ir::Value* buffer = access.container();
  const std::string index = name_of(access.offset());
  const auto copy = opaque_.find(buffer);
  return copy == opaque_.end() ? element(buffer, index)
                               : element_at(copy->second, index, strides_.at(buffer));
}

// Our buffers share a few base pointers. In a loop, NVIDIA's compilers may derive the start of one from the
// running address of another, and get the offset wrong. They do that for a buffer with an irregular index, so
// the loop reaches such a buffer through a copy of its pointer that they cannot see through.
void ThreadWriter::declare_opaque_pointers(const ir::Stmt& loop) {
  ir::walk(loop.body(), [&](const ir::Stmt& stmt) {
    if (stmt.op != Op::Load && stmt.op != Op::Store && stmt.op != Op::AddTo) return;
    const ir::AccessOp access(stmt);
    ir::Value* buffer = access.container();
    const bool is_in_memory =
        far_.contains(buffer) && !private_sums.contains(buffer) && !analysis::defined_in(loop, buffer);
    if (!is_in_memory || opaque_.contains(buffer) || !is_irregular(access.offset(), loop)) return;
    opaque_[buffer] = fmt::format("opaque{}", labels_++);
    code.line("GLOBAL {0}* {1} = (GLOBAL {0}*)opaque({2});", element_type(buffer), opaque_[buffer],
              name_of(buffer));
  });
}

void ThreadWriter::declare_pointer(ir::Value* buffer, const std::string& address, int64_t stride,
                                   Access access) {
  const std::string type =
      fmt::format("{}GLOBAL {}*", access == Access::ReadWrite ? "" : "const ", element_type(buffer));
  code.line("{0} {1} = ({0})({2});", type, name_of(buffer), address);
  strides_[buffer] = stride;
  far_.insert(buffer);
  if (access == Access::ReadOnly) read_only_.insert(buffer);
}

void ThreadWriter::declare_data(ir::Value* buffer) {
  const int64_t offset = elements_in(resources_.data.offset_of(buffer->def->data));
  if (resources_.buffers.has_aliases(buffer)) return define(buffer, fmt::format("HANDLE({}, 0)", offset));
  declare_pointer(buffer, fmt::format("data + {}", offset), 1, Access::ReadOnly);
}

void ThreadWriter::declare_array(ir::Value* buffer) { strides_[buffer] = 1; }

// The threads' copies are interleaved, as [element][thread], so that their accesses are coalesced.
void ThreadWriter::declare_in_arena(ir::Value* buffer, const Threads& threads, Access access) {
  const int64_t offset =
      resources_.arena.index_of(buffer, room_for(buffer, threads.count, resources_.buffers));
  const char* memory = access == Access::ReadWrite ? "work" : "settled";
  const int64_t stride = threads.count * resources_.tile;
  if (is_packed(buffer, resources_.buffers)) {
    const std::string within = fmt::format("(i64)({1}) * {0} + chain % {0}", resources_.tile, threads.index);
    return declare_pointer(buffer, packed_address(memory, offset, resources_.tile, within), stride, access);
  }
  const std::string start = fmt::format("home + ((i64){} + {}) * {}", offset, threads.index, resources_.tile);
  if (resources_.buffers.has_aliases(buffer))
    return define(buffer, fmt::format("HANDLE({}, {})", start, stride));
  declare_pointer(buffer, fmt::format("{} + {}", memory, start), buffer->is_real() ? stride : 2 * stride,
                  access);
}

// Neighbouring threads reach neighbouring elements, so each group's copy lies in one piece.
void ThreadWriter::declare_for_group(ir::Value* buffer, const Threads& leaders) {
  if (leaders.count == 1 || resources_.buffers.has_aliases(buffer)) return declare_alloc(buffer);
  const int64_t length = resources_.buffers.capacity(buffer);
  const int64_t offset =
      resources_.arena.index_of(buffer, room_for(buffer, leaders.count, resources_.buffers));
  if (is_packed(buffer, resources_.buffers)) {
    const std::string within =
        fmt::format("(i64)({1} * {0} + chain % {0}) * {2}", resources_.tile, leaders.index, length);
    return declare_pointer(buffer, packed_address("work", offset, resources_.tile, within), 1,
                           Access::ReadWrite);
  }
  const std::string start =
      fmt::format("work + home - chain % {0} + {1} + (i64)({2} * {0} + chain % {0}) * {3}", resources_.tile,
                  offset * resources_.tile, leaders.index, length);
  declare_pointer(buffer, start, buffer->is_real() ? 1 : 2, Access::ReadWrite);
}

void ThreadWriter::declare_pinned(ir::Value* buffer, const std::string& address, Access access) {
  declare_pointer(buffer, address, buffer->type.scalar == ir::Scalar::F64 ? 1 : 2, access);
}

}  // namespace stanpede::targets::gpu
