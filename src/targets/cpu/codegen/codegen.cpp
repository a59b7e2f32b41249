// A Map on lanes runs as on a GPU: every lane follows the same instructions, and a mask says which of them
// count.
#include "targets/cpu/codegen/codegen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "targets/cpu/codegen/arithmetic.hpp"
#include "targets/cpu/codegen/sums.hpp"
#include "targets/cpu/costs.hpp"

namespace stanpede::targets::cpu {
namespace {

using ir::Block;
using ir::Op;
using ir::Stmt;
using ir::Value;
using ir::Values;

// In statements. Unrolling lets small buffers live in registers, but costs time in LLVM.
constexpr double kAlwaysUnrolled = 12;
constexpr double kUnrolledIfHot = 600;
constexpr double kHotRepeats = 50;
constexpr int kLongestUnrolledLoop = 8;
constexpr size_t kMostCachedElements = 1 << 17;
// Testing a mask costs about as much as this many statements.
constexpr size_t kShortBranch = 6;
// A loop that ends within so many statements, or about a second, need not look at the deadline. Routines
// and calls look for themselves.
constexpr double kLongLoop = 2e8;
// Values pass between the outlined parts of a block through memory, which would double the time of a solver's
// step.
constexpr int kLongerInWhile = 12;

// Whether it is safe and cheap to run the block for no lane at all.
bool is_short_and_pure(const Block& block) {
  return block.stmts.size() <= kShortBranch &&
         std::all_of(block.stmts.begin(), block.stmts.end(), [](Stmt* stmt) {
           return ir::is_scalar_op(stmt->op) && (!ir::is_math_op(stmt->op) || stmt->op == Op::Abs);
         });
}

Element passed_element(const Value* value) {
  return value->type.is_scalar() ? element_of(value->type.scalar) : Element::Ptr;
}

std::string name_of(const ir::Program& program, const ir::Function& function) {
  auto found = std::find_if(program.functions.begin(), program.functions.end(),
                            [&](const auto& candidate) { return candidate.get() == &function; });
  return fmt::format("function{}", found - program.functions.begin());
}

Regs parameters_of(const ir::Function& function) {
  Regs parameters;
  for (const Value* arg : function.body->args) {
    parameters.push_back({passed_element(arg), 1, fmt::format("%p{}", parameters.size())});
  }
  return parameters;
}

// An entry's third parameter is its arena. Another function's is where it leaves its results.
FunctionWriter writer_for(ModuleWriter& module, const ir::Program& program, const ir::Function& function,
                          const std::string& entry_name) {
  bool is_entry = &function == &program.entry();
  Regs parameters = parameters_of(function);
  parameters.insert(parameters.begin(), {context(), constants(), pointer(is_entry ? "%arena" : "%results")});
  if (is_entry) return {module, "i32", entry_name, parameters};
  return {module, "internal fastcc i32", name_of(program, function), parameters};
}

struct Job {
  const ir::Program& program;
  const Processor& processor;
  Effort effort;
  ChunkedMaps chunked_maps;
  Code code;
  ModuleWriter module;
  AliasClass read_only = module.new_alias_class(true);
  AliasClass ticks = module.new_alias_class();
};

class FunctionCoder {
 public:
  FunctionCoder(Job& job, const ir::Function& function, const std::string& entry_name, Arena& arena)
      : job_(job),
        function_(function),
        is_entry_(&function == &job.program.entry()),
        writer_(writer_for(job.module, job.program, function, entry_name)),
        lanes_(function, job.effort == Effort::Full ? job.processor.lanes : 1),
        scope_(writer_, lanes_, function.value_count(), job.processor.lanes > 1),
        storage_(scope_, function, is_entry_ ? &arena : nullptr),
        accesses_(scope_, storage_, job.processor),
        sums_(scope_, storage_, accesses_, job.processor.lanes) {
    size_t most_words = 1;
    ir::walk(*function.body, [&](const Stmt& stmt) {
      if (stmt.blocks.empty()) most_words = std::max({most_words, stmt.operands.size(), stmt.results.size()});
    });
    words_ = writer_.stack_slot(Element::F64, 1, static_cast<int>(most_words));
  }

  void write() {
    const Block& body = *function_.body;
    Regs parameters = parameters_of(function_);
    bind(body.args, parameters);
    if (is_entry_) {
      storage_.bind(body.args[0], {parameters[0], job_.read_only});
      storage_.bind(body.args[1], {parameters[1], job_.module.new_alias_class()});
    }
    if (std::all_of(body.yields.begin(), body.yields.end(), [](Value* v) { return v->type.is_scalar(); })) {
      write_iteration(body);
    } else {
      write(body);
    }
    store_words(pointer("%results"), passed(body.yields));
    writer_.leave(done());
    writer_.finish();
  }

 private:
  // Some of a Map's iterations.
  struct Iterations {
    Reg first;
    Reg count;
    int likely_count;
  };

  void write_chunked(const Stmt& map, const ChunkedMap& chunked) {
    const size_t number = job_.code.chunkings.size();
    job_.code.chunkings.push_back(chunked.chunking);
    FunctionCoder(job_, function_, chunk_function_name(number), job_.code.chunk_arena)
        .write_chunk_function(map, chunked, *this);
    Regs regs = passed(std::span(map.operands).last(chunked.copies.size()));
    for (const Reg& input : passed(chunked.inputs)) regs.push_back(input);
    Reg words = writer_.stack_slot(Element::F64, 1, static_cast<int>(regs.size()) + 1);
    store_words(words, regs);
    stop_if_stopped(writer_.call_host(Element::I32, "run_chunks",
                                      {context(), int32(static_cast<int>(number)), words}, Purity::Impure));
  }

  void write_chunk_function(const Stmt& map, const ChunkedMap& chunked, const FunctionCoder& caller) {
    const Regs parameters = parameters_of(function_);
    int word = 0;
    for (const PrivatisedSum& sum : chunked.chunking.sums) {
      Reg low = writer_.byte_address(parameters[1], sum.place);
      Reg base = writer_.address(low, Scope::stored_element(sum.scalar), int32(-sum.low));
      storage_.bind(chunked.copies[word++], {base, job_.module.new_alias_class()});
    }
    for (const Value* input : chunked.inputs) {
      Reg reg = load_word(parameters[0], word++, input);
      if (input->type.is_scalar()) {
        scope_.bind(input, reg);
        continue;
      }
      Buffer buffer = caller.storage_.of(input);
      buffer.base = reg;
      buffer.shared = true;
      storage_.bind(input, buffer);
    }
    auto from_context = [&](size_t offset) {
      return writer_.load(Element::I32, 1, writer_.byte_address(context(), offset));
    };
    scope_.repeats = caller.scope_.repeats * chunked.chunking.chunks();
    write_iterations(map, {from_context(offsetof(Context, chunk_start)),
                           from_context(offsetof(Context, chunk_length)), chunked.chunking.chunk_length});
    writer_.leave(done());
    writer_.finish();
  }

  void write_iterations(const Stmt& map, const Iterations& iterations) {
    if (lanes_.of(map) > 1) return write_on_lanes(map, iterations);
    scope_.repeats *= iterations.likely_count;
    writer_.count(iterations.count, 1, {}, [&](const Reg& i, const Regs&) {
      scope_.bind(ir::MapOp(map).index(), writer_.binary("add nuw nsw", iterations.first, i));
      write_loop_body(map);
      return Regs{};
    });
  }

  void write_map(const Stmt& map) {
    if (auto found = job_.chunked_maps.find(&map); found != job_.chunked_maps.end())
      return write_chunked(map, found->second);
    if (lanes_.of(map) == 1) return write_counted(map);
    write_on_lanes(map, {int32(0), scope_.first(ir::MapOp(map).trip_count()), typical_trip_count(map)});
  }

  void bind(std::span<Value* const> values, const Regs& regs) {
    for (size_t k = 0; k < values.size(); ++k) {
      if (values[k]->type.is_scalar()) {
        scope_.bind(values[k], regs[k]);
      } else {
        storage_.bind(values[k], {regs[k]});
      }
    }
  }

  // The last of the values, one for each of the statement's results and in its form.
  Regs like_results(const Stmt& stmt, const Values& values) {
    Regs regs;
    for (const Value* result : stmt.results) {
      const Value* value = values[values.size() - stmt.results.size() + result->position];
      regs.push_back(value->type.is_scalar() ? scope_.all_as(result, value) : storage_.of(value).base);
    }
    return regs;
  }

  Regs passed(std::span<Value* const> values) {
    Regs regs;
    for (const Value* value : values) {
      regs.push_back(value->type.is_scalar() ? scope_.all(value) : storage_.of(value).base);
    }
    return regs;
  }

  // Stops once the function has this many registers. Gives the rest.
  std::span<Stmt* const> write_some(std::span<Stmt* const> stmts, int most_registers) {
    for (; !stmts.empty() && writer_.register_count() < most_registers; stmts = stmts.subspan(1)) {
      write(*stmts.front());
      storage_.release_after(*stmts.front());
    }
    return stmts;
  }

  void write(const Block& block) {
    std::span<Stmt* const> rest = block.stmts;
    int size = 0;
    ir::walk(block, [&](const Stmt&) { ++size; });
    const int longest = job_.processor.longest_block * (analysis::is_in_while(block) ? kLongerInWhile : 1);
    if (size <= longest) rest = write_some(rest, INT32_MAX);
    while (!rest.empty()) {
      stop_if_stopped(writer_.outline([&] {
        rest = write_some(rest, writer_.register_count() + longest);
        return done();
      }));
    }
  }

  void stop_if_stopped(const Reg& status) {
    writer_.leave_if(writer_.compare("eq", status, stopped()), stopped);
  }

  void write_iteration(const Block& block) {
    storage_.freeing_heap_buffers(block, [&] { write(block); });
  }

  void write_loop_body(const Stmt& loop) {
    if (most_steps(loop) > kLongLoop) heed_deadline(loop);
    write_iteration(loop.body());
  }

  // See Note [Stopping]. The way out never comes back, so LLVM optimises the loop as if it were not there.
  void heed_deadline(const Stmt& stmt) {
    const auto field = [&](Element element, size_t offset) {
      return writer_.load(element, 1, writer_.byte_address(context(), offsetof(Context, deadline) + offset),
                          job_.read_only);
    };
    const Reg ticks = writer_.load_afresh(field(Element::Ptr, offsetof(Deadline, ticks)), job_.ticks);
    stop_if(writer_.compare("sge", ticks, field(Element::I32, offsetof(Deadline, end))), stmt);
  }

  // The host tells why from the kind of statement.
  void stop_if(const Reg& condition, const Stmt& stmt) {
    writer_.leave_if(condition, [&] {
      ask_host(stmt, {}, Purity::Cold);
      return stopped();
    });
  }

  void write(const Stmt& stmt) {
    switch (stmt.op) {
      case Op::Data: return write_data(stmt);
      case Op::Map: return write_map(stmt);
      case Op::Loop: return write_counted(stmt);
      case Op::While: return write_while(stmt);
      case Op::If: return lanes_.diverges(stmt) ? write_both_sides(stmt) : write_if(stmt);
      case Op::Call: return write_call(stmt);
      case Op::Check: return write_check(stmt);
      case Op::Print:
      case Op::Uniform:
      case Op::SelectStream:
      case Op::Routine:
      case Op::Export: return write_request(stmt);
      case Op::NewTape: return storage_.new_tape(stmt.result());
      case Op::Push: return storage_.push(ir::PushOp(stmt).tape(), scope_.first(ir::PushOp(stmt).value()));
      case Op::Pop: return scope_.bind(stmt.result(), storage_.pop(ir::PopOp(stmt).tape()));
      case Op::Alloc: return storage_.allocate(stmt);
      case Op::Load: return write_load(stmt);
      case Op::Store:
        return accesses_.write(accesses_.target_of(stmt),
                               scope_.to_memory(scope_.all(ir::StoreOp(stmt).value())));
      case Op::AddTo: return sums_.add_to(stmt);
      default: return scope_.bind(stmt.result(), write_arithmetic(scope_, stmt));
    }
  }

  void write_data(const Stmt& stmt) {
    Reg base = writer_.byte_address(constants(), job_.code.constants.offset_of(stmt.data));
    storage_.bind(
        stmt.result(),
        {.base = base, .alias = job_.read_only, .streams = stmt.data->size() > kMostCachedElements});
  }

  void write_load(const Stmt& stmt) {
    int lanes = lanes_.varies(stmt.result()) ? scope_.width : 1;
    Regs stored = accesses_.guessing_stride(accesses_.target_of(stmt), [&](const Target& target) {
      return Regs{writer_.splat(accesses_.read(target), lanes)};
    });
    scope_.bind(stmt.result(), scope_.from_memory(stored.front(), stmt.result()->type.scalar));
  }

  void write_on_lanes(const Stmt& map, const Iterations& iterations) {
    int width = scope_.width = lanes_.of(map);
    scope_.map = &map;
    double repeats =
        std::exchange(scope_.repeats, scope_.repeats * std::max(iterations.likely_count / width, 1));
    const Value* count = ir::MapOp(map).trip_count();
    const Reg& n = iterations.count;
    auto iterate = [&](const Reg& i, const Regs&) {
      if (!count->is_constant() || *count->as_int() % width != 0) {
        scope_.mask = scope_.in_range = writer_.compare("slt", ramp(width), writer_.binary("sub", n, i));
      }
      scope_.bind(ir::MapOp(map).index(), writer_.binary("add nuw nsw", iterations.first, i));
      write_loop_body(map);
      sums_.end_short_runs(i);
      return Regs{};
    };
    sums_.open(iterations.likely_count);
    if (count->is_constant() && count->number <= width) {
      iterate(int32(0), {});
    } else {
      writer_.count(n, width, {}, iterate);
    }
    scope_.mask = scope_.in_range = truth(true);
    sums_.close();
    scope_.repeats = repeats;
    scope_.map = nullptr;
    scope_.width = 1;
  }

  bool unrolls(const Stmt& loop) const {
    std::optional<int> n = ir::CountedOp(loop).trip_count()->as_int();
    if (!n || *n > kLongestUnrolledLoop || job_.effort == Effort::Least) return false;
    return *n <= 1 ||
           unrolled_size(loop) <= (scope_.repeats >= kHotRepeats ? kUnrolledIfHot : kAlwaysUnrolled);
  }

  // Gives the next carries. Lanes outside `running` keep theirs.
  Regs iterate(const Stmt& loop, const Reg& running, const Regs& carries) {
    const Block& body = loop.body();
    bool diverges = lanes_.diverges(loop);
    Reg mask = scope_.mask;
    if (diverges) scope_.mask = running;
    bind(std::span(body.args).last(carries.size()), carries);
    write_loop_body(loop);
    Regs next = like_results(loop, body.yields);
    for (size_t k = 0; diverges && k < next.size(); ++k)
      next[k] = writer_.select(running, next[k], carries[k]);
    scope_.mask = mask;
    return next;
  }

  void write_counted(const Stmt& loop) {
    Reg n = scope_.all(ir::CountedOp(loop).trip_count());
    auto step = [&](const Reg& i, const Regs& carries) {
      scope_.bind(ir::CountedOp(loop).index(), i);
      return iterate(loop,
                     n.is_vector() ? writer_.both(scope_.mask, writer_.compare("slt", i, n)) : scope_.mask,
                     carries);
    };
    Regs carries = like_results(loop, loop.operands);
    if (unrolls(loop)) {
      for (int i = 0; i < typical_trip_count(loop); ++i) carries = step(int32(i), carries);
    } else {
      double repeats = std::exchange(scope_.repeats, scope_.repeats * typical_trip_count(loop));
      Reg most = n.is_vector() ? writer_.greatest(writer_.select(scope_.mask, n, int32(0))) : n;
      sums_.with_partial_sums(loop, [&] { carries = writer_.count(most, 1, carries, step); });
      scope_.repeats = repeats;
    }
    bind(loop.results, carries);
  }

  // The lanes that go on are carried last.
  void write_while(const Stmt& loop) {
    bool diverges = lanes_.diverges(loop);
    auto going = [&](const Reg& running, const Value* go) {
      return diverges ? writer_.both(running, writer_.splat(scope_.all(go), scope_.width)) : scope_.all(go);
    };
    double repeats = std::exchange(scope_.repeats, scope_.repeats * typical_trip_count(loop));
    Regs starts = like_results(loop, loop.operands);
    // What an idle lane holds by chance may be subnormal, and Intel's processors are very slow with those.
    for (Reg& start : starts) {
      if (start.is_vector() && is_real(start.element))
        start = writer_.select(scope_.mask, start, zero(start.element));
    }
    starts.push_back(going(scope_.mask, ir::WhileOp(loop).first_condition()));
    bind(loop.results, writer_.repeat(writer_.any(starts.back()), starts, [&](const Regs& carries) {
      Regs next = iterate(loop, carries.back(), Regs(carries.begin(), carries.end() - 1));
      next.push_back(going(carries.back(), ir::WhileOp(loop).next_condition()));
      next.insert(next.begin(), writer_.any(next.back()));
      return next;
    }));
    scope_.repeats = repeats;
  }

  Regs write_side(const Stmt& stmt, int side) {
    write(*stmt.blocks[side]);
    return like_results(stmt, stmt.blocks[side]->yields);
  }

  void write_if(const Stmt& stmt) {
    bind(stmt.results, writer_.choose(
                           scope_.first(ir::IfOp(stmt).condition()), [&] { return write_side(stmt, 0); },
                           [&] { return write_side(stmt, 1); }));
  }

  // A side that no lane takes is skipped.
  Regs write_masked_side(const Stmt& stmt, int side, const Reg& condition) {
    if (is_short_and_pure(*stmt.blocks[side])) return write_side(stmt, side);
    Reg mask = std::exchange(scope_.mask, writer_.both(scope_.mask, condition));
    auto nothing = [&] {
      Regs unused;
      for (const Value* result : stmt.results)
        unused.push_back({passed_element(result), scope_.width, "zeroinitializer"});
      return unused;
    };
    Regs results = writer_.choose(writer_.any(scope_.mask), [&] { return write_side(stmt, side); }, nothing);
    scope_.mask = mask;
    return results;
  }

  void write_both_sides(const Stmt& stmt) {
    Reg condition = scope_.all(ir::IfOp(stmt).condition());
    Regs results = write_masked_side(stmt, 0, condition);
    Regs others = write_masked_side(stmt, 1, writer_.negate(condition));
    for (size_t k = 0; k < results.size(); ++k) results[k] = writer_.select(condition, results[k], others[k]);
    bind(stmt.results, results);
  }

  void store_words(const Reg& words, const Regs& regs) {
    for (int k = 0; k < regs.size(); ++k) {
      writer_.store(scope_.to_memory(regs[k]), writer_.address(words, Element::F64, int32(k)));
    }
  }

  Reg load_word(const Reg& words, int k, const Value* like) {
    Reg word = writer_.address(words, Element::F64, int32(k));
    if (!like->type.is_scalar()) return writer_.load(Element::Ptr, 1, word);
    return scope_.from_memory(writer_.load(Scope::stored_element(like->type.scalar), 1, word),
                              like->type.scalar);
  }

  // Binds the statement's results, unless the run has stopped.
  void receive(const Stmt& stmt, const Reg& status) {
    stop_if_stopped(status);
    Regs regs;
    for (const Value* result : stmt.results) regs.push_back(load_word(words_, result->position, result));
    bind(stmt.results, regs);
  }

  // The host finds the operands in `words_`.
  Reg ask_host(const Stmt& stmt, std::span<Value* const> operands, Purity purity) {
    Request request{stmt.op, stmt};
    for (const Value* operand : operands) request.operands.push_back(operand->type);
    job_.code.requests.push_back(std::move(request));
    Regs arguments{context(), int32(static_cast<int>(job_.code.requests.size()) - 1), words_};
    return writer_.call_host(Element::I32, purity == Purity::Cold ? "fail" : "serve", arguments, purity);
  }

  void write_request(const Stmt& stmt) {
    store_words(words_, passed(stmt.operands));
    receive(stmt, ask_host(stmt, stmt.operands, Purity::Impure));
  }

  void write_check(const Stmt& stmt) {
    Reg failing = writer_.negate(scope_.all(ir::CheckOp(stmt).condition()));
    if (failing.is_vector()) failing = writer_.both(scope_.mask, failing);
    writer_.leave_if(writer_.any(failing), [&] {
      const ir::ValueRange shown = ir::CheckOp(stmt).shown();
      Regs regs = passed(shown);
      if (std::any_of(regs.begin(), regs.end(), [](const Reg& reg) { return reg.is_vector(); })) {
        Reg lane = writer_.first_lane(failing.is_vector() ? failing : scope_.mask);
        for (Reg& reg : regs) reg = writer_.lane(reg, lane);
      }
      store_words(words_, regs);
      ask_host(stmt, shown, Purity::Cold);
      return stopped();
    });
  }

  void write_call(const Stmt& stmt) {
    Reg limit =
        writer_.load(Element::Ptr, 1, writer_.byte_address(context(), offsetof(Context, stack_limit)));
    stop_if(writer_.compare("ult", writer_.stack_pointer(), limit), stmt);
    heed_deadline(stmt);
    Regs arguments = passed(stmt.operands);
    arguments.insert(arguments.begin(), {context(), constants(), words_});
    receive(stmt,
            writer_.call(Element::I32, 1, name_of(job_.program, *stmt.callee), arguments, Purity::Impure));
  }

  Job& job_;
  const ir::Function& function_;
  bool is_entry_;
  FunctionWriter writer_;
  Lanes lanes_;
  Scope scope_;
  Storage storage_;
  Accesses accesses_;
  Sums sums_;
  Reg words_;
};

}  // namespace

Code generate_code(ir::Program& program, const Processor& processor, Effort effort) {
  Job job{program, processor, effort};
  if (effort == Effort::Full) job.chunked_maps = chunk_long_maps(program, processor);
  for (const auto& function : program.functions)
    FunctionCoder(job, *function, kEntryName, job.code.arena).write();
  job.code.assembly = job.module.text();
  return std::move(job.code);
}

}  // namespace stanpede::targets::cpu
