#include "targets/gpu/codegen/group_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Op;

// Together under the 32 KB that OpenCL promises.
constexpr int64_t kSharedBytes = 10 << 10;
constexpr int64_t kSharedBytesOfGrid = 20 << 10;  // whose groups are narrower, and need half of the pool
constexpr int64_t kPoolBytes = 16 << 10;

// Out of a map whose threads have few registers.
constexpr int kMostLiftedLoads = 32;

// The threads' copies of one element are summed in this many parts, and then the parts are.
int parts_of(int thread_count) { return 1 << (std::bit_width(unsigned(thread_count)) / 2); }

// How many elements are summed in one round.
int pool_rows(int thread_count, int chains_per_group) {
  return std::min<int>(kPoolBytes / bytes_of(int64_t{thread_count} * chains_per_group),
                       thread_count / parts_of(thread_count));
}

// A double holds any sum of ints exactly, so those share its rounds.
ir::Scalar summed_as(ir::Value* acc, const ThreadWriter& thread) {
  return acc->is_real() || !thread.has_float64() ? thread.private_sums.at(acc).in_group : ir::Scalar::F64;
}

}  // namespace

bool GroupWriter::Traffic::clashes_with(const Traffic& other) const {
  return overlap(reads, other.writes) || overlap(writes, other.reads) || overlap(writes, other.writes);
}

void GroupWriter::write_chain(const Stmts& stmts) {
  threads_ = {"THREAD_INDEX", thread_count_};
  write_block(stmts);
}

void GroupWriter::write_grid(ir::Stmt& map, Phase::Kind kind, int groups) {
  Code& code = thread_.code;
  threads_ = {fmt::format("BLOCK_Y * {} + THREAD_INDEX", thread_count_), int64_t{groups} * thread_count_};
  leaders_ = {"BLOCK_Y", groups};
  code.open("if (BLOCK_Y < {})", groups);
  ir::Values open;
  const Usage usage = buffers_.usage_of(map);
  for (ir::Value* partials : usage.privatised)
    open_private_sum(open.emplace_back(partials), buffers_.capacity(partials) / groups, map, threads_);
  if (kind == Phase::Kind::Rows) {
    thread_.escapable({.threads = threads_, .outlives_rejection = !usage.is_open_ended},
                      [&] { write_nest_for_threads(map, threads_); });
  } else {
    choose_shared(map);
    // An earlier map of this kernel may have left some threads behind.
    code.line("if (anyone(failure != NO_FAILURE, ballot)) FAIL(NO_FAILURE - 1);");
    thread_.escapable({leaders_}, [&] {
      write_nest(map, leaders_, [&](const Stmts& body) {
        write_block(body);
        settle();
      });
    });
  }
  close_private_sums(open, groups);
  code.close();
}

void GroupWriter::write_block(const Stmts& stmts) {
  ir::Values open;
  for (ir::Stmt* stmt : stmts) {
    const Usage usage = buffers_.usage_of(*stmt);
    const auto is_needed = [&](ir::Value* acc) {
      const bool is_narrow = thread_.private_sums[acc].in_thread != acc->type.scalar;
      return usage.reads.contains(buffers_.family(acc)) || usage.stores.contains(buffers_.family(acc)) ||
             (is_narrow && !has_only_float32_terms(acc, *stmt));
    };
    if (std::ranges::any_of(open, is_needed)) close_private_sums(open);
    if (usage.has_parallel_map) open_private_sums(*stmt, usage, open);
    write_statement(*stmt, usage);
  }
  close_private_sums(open);
}

void GroupWriter::write_statement(ir::Stmt& stmt, const Usage& usage) {
  const Traffic traffic = traffic_of(usage);
  if (stmt.op == Op::Alloc) {
    if (crowded_out_.contains(stmt.result()) || !share(stmt.result()))
      thread_.declare_for_group(stmt.result(), leaders_);
  } else if (is_parallel(stmt)) {
    admit(traffic, Runner::Everyone);
    thread_.escapable({threads_, some_may_have_failed_, !usage.is_open_ended},
                      [&] { write_nest_for_threads(stmt, {"THREAD_INDEX", thread_count_}); });
    some_may_have_failed_ |= usage.may_fail;
  } else if (usage.has_parallel_map) {
    settle();
    thread_.control(stmt, [&](const ir::Block& block) {
      write_block(block.stmts);
      settle();
    });
  } else if (!usage.stores.empty() || !usage.adds.empty() || usage.scratch > 0) {
    admit(traffic, Runner::Leader);
    write_for_leader(stmt, usage);
  } else {
    // A loop may end only because an earlier check held.
    if (some_may_have_failed_ && usage.is_open_ended) barrier();
    admit(traffic, Runner::Everyone);
    thread_.statement(stmt);
  }
}

void GroupWriter::write_for_leader(const ir::Stmt& stmt, const Usage& usage) {
  Code& code = thread_.code;
  code.open("if (THREAD_INDEX == 0)");
  thread_.escapable({leaders_, some_may_have_failed_, !usage.is_open_ended}, [&] {
    thread_.statement(stmt);
    for (const ir::Value* result : stmt.results) {
      shared_.line("SHARED {} relayed_{};", variable_type(result), name_of(result));
      code.line("relayed_{0} = {0};", name_of(result));
    }
  });
  code.close();
  some_may_have_failed_ |= usage.may_fail;
  if (stmt.results.empty()) return;
  barrier();
  for (ir::Value* result : stmt.results) {
    code.line("const {0} {1} = relayed_{1};", variable_type(result), name_of(result));
    everyone_.reads.insert(result);
  }
}

void GroupWriter::write_nest(ir::Stmt& map, const Threads& threads,
                             const std::function<void(const Stmts&)>& write_body) {
  Code& code = thread_.code;
  const Stmts nest = perfect_nest(map);
  int64_t within = iterations_of({nest.begin() + 1, nest.end()});
  const std::string flat = "at_" + name_of(ir::MapOp(map).index());
  const std::string count = nest.size() == 1
                                ? name_of(ir::MapOp(map).trip_count())
                                : fmt::format("{} * {}", name_of(ir::MapOp(map).trip_count()), within);
  // Out of a loop the compiler would lift whatever it could, into registers that are better spent on private
  // sums.
  const bool is_loop = iterations_of(nest) > threads.count;
  if (!is_loop) {
    code.line("const unsigned {} = {};", flat, threads.index);
    code.open("if ({} < {})", flat, count);
  } else {
    code.open("for (unsigned {0} = {1}; {0} < {2}; {0} += {3})", flat, threads.index, count, threads.count);
  }
  Stmts body;
  for (const ir::Stmt* level : nest) {
    const std::string wrap = level == &map ? "" : " % " + name_of(ir::MapOp(*level).trip_count());
    if (level != &map) within /= bound_of(ir::MapOp(*level).trip_count());
    code.line("const int {} = {}{}{};", name_of(ir::MapOp(*level).index()), flat,
              within == 1 ? "" : fmt::format(" / {}", within), wrap);
    const Stmts& stmts = level->body().stmts;
    body.insert(body.end(), stmts.begin(), stmts.end() - (level == nest.back() ? 0 : 1));
  }
  is_loop ? thread_.holding_loads({nest.begin(), nest.end()}, kMostLiftedLoads, [&] { write_body(body); })
          : write_body(body);
  code.close();
}

void GroupWriter::write_nest_for_threads(ir::Stmt& map, const Threads& threads) {
  write_nest(map, threads, [&](const Stmts& body) {
    for (const ir::Stmt* stmt : body) thread_.statement(*stmt);
  });
}

GroupWriter::Traffic GroupWriter::traffic_of(const Usage& usage) const {
  Traffic traffic{usage.reads, usage.stores};
  std::erase_if(traffic.reads,
                [&](ir::Value* buffer) { return buffer->is(Op::Data) && !buffers_.has_aliases(buffer); });
  for (ir::Value* acc : usage.adds) {
    if (!thread_.private_sums.contains(acc)) traffic.writes.insert(buffers_.family(acc));
  }
  return traffic;
}

void GroupWriter::admit(const Traffic& traffic, Runner runner) {
  const bool is_leader = runner == Runner::Leader;
  if (traffic.clashes_with(everyone_) || (!is_leader && traffic.clashes_with(leader_))) barrier();
  Traffic& record = is_leader ? leader_ : everyone_;
  record.reads.insert(traffic.reads.begin(), traffic.reads.end());
  record.writes.insert(traffic.writes.begin(), traffic.writes.end());
}

void GroupWriter::barrier() {
  if (some_may_have_failed_) {
    thread_.code.line("if (anyone(failure != NO_FAILURE, ballot)) goto {};", thread_.escape());
  } else {
    thread_.code.line("BARRIER;");
  }
  everyone_ = leader_ = {};
  some_may_have_failed_ = false;
}

void GroupWriter::settle() {
  if (!everyone_.empty() || !leader_.empty() || some_may_have_failed_) barrier();
}

// The arrays whose elements are reached most often come first.
void GroupWriter::choose_shared(const ir::Stmt& map) {
  ValueMap<double> accesses;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) {
    const auto access = ir::as<ir::AccessOp>(stmt);
    ir::Value* buffer = access ? access->container() : nullptr;
    if (access && analysis::defined_in(map, buffer) && buffer->block->owner->mapping != ir::Mapping::Group)
      accesses[buffer] +=
          analysis::frequency(stmt.parent, map.parent) / static_cast<double>(buffers_.capacity(buffer) + 1);
  });
  std::vector<std::pair<ir::Value*, double>> ranked(accesses.begin(), accesses.end());
  std::ranges::sort(ranked, {}, [](const auto& entry) { return std::pair(-entry.second, entry.first->id); });
  int64_t room = kSharedBytesOfGrid - shared_bytes_;
  for (const auto& [buffer, often] : ranked) {
    const int64_t bytes = bytes_of(room_for(buffer, 1, buffers_));
    if (bytes > room) crowded_out_.insert(buffer);
    if (bytes <= room) room -= bytes;
  }
}

bool GroupWriter::share(ir::Value* buffer) {
  const int64_t length = std::max<int64_t>(1, buffers_.capacity(buffer));
  const int64_t bytes = bytes_of(std::max<int64_t>(1, room_for(buffer, 1, buffers_)));
  const int64_t room = leaders_.count > 1 ? kSharedBytesOfGrid : kSharedBytes;
  if (buffers_.has_aliases(buffer) || shared_bytes_ + bytes > room) return false;
  shared_bytes_ += bytes;
  shared_.line("SHARED {} {}[{}];", element_type(buffer), name_of(buffer), length);
  thread_.declare_array(buffer);
  return true;
}

std::string GroupWriter::shared_declarations() const {
  Code code(1);
  code.line("SHARED int ballot[1];");
  if (pool_length_ > 0) code.line("SHARED double pool[{}];", pool_length_);
  return code.text() + shared_.text();
}

void GroupWriter::open_private_sums(const ir::Stmt& stmt, const Usage& usage, ir::Values& open) {
  for (ir::Value* acc : usage.privatised) {
    ir::Value* family = buffers_.family(acc);
    const bool needs_sum = usage.reads.contains(family) || usage.stores.contains(family);
    if (thread_.private_sums.contains(acc) || (needs_sum && !is_parallel(stmt))) continue;
    open_private_sum(open.emplace_back(acc), buffers_.capacity(acc), stmt, {.count = thread_count_});
  }
}

void GroupWriter::open_private_sum(ir::Value* acc, int64_t count, const ir::Stmt& scope,
                                   const Threads& threads) {
  thread_.open_private_sums(acc, count, types_of_sums(acc, count, scope, threads.count, thread_count_));
}

// Neighbouring elements of one accumulator, and the rows of the pool that they take.
struct GroupWriter::Run {
  ir::Value* acc;
  int64_t first_element;
  int first_row;
  int count;
};

void GroupWriter::close_private_sums(ir::Values& open, int groups) {
  const int most_rows = pool_rows(thread_count_, chains_per_group_);
  // Each change of type takes a round.
  std::ranges::stable_partition(open,
                                [&](ir::Value* acc) { return summed_as(acc, thread_) != ir::Scalar::F32; });
  std::vector<Run> runs;
  int rows = 0;
  for (ir::Value* acc : open) {
    const int64_t count = buffers_.capacity(acc) / std::max(groups, 1);
    for (int64_t element = 0; element < count; element += runs.back().count) {
      // Two members of a family may be one buffer, so they are not written at once.
      const bool stands_apart = rows > 0 && (buffers_.has_aliases(acc) ||
                                             summed_as(acc, thread_) != summed_as(runs.back().acc, thread_));
      if (rows == most_rows || stands_apart) {
        sum_runs(std::exchange(runs, {}), groups);
        rows = 0;
      }
      runs.push_back(
          {acc, element, rows, static_cast<int>(std::min<int64_t>(count - element, most_rows - rows))});
      rows += runs.back().count;
    }
  }
  if (!runs.empty()) sum_runs(runs, groups);
  for (ir::Value* acc : std::exchange(open, {})) thread_.private_sums.erase(acc);
}

void GroupWriter::sum_runs(const std::vector<Run>& runs, int groups) {
  Code& code = thread_.code;
  const int rows = pool_rows(thread_count_, chains_per_group_);
  const int used = runs.back().first_row + runs.back().count;
  pool_length_ = (rows + 1) * thread_count_ * chains_per_group_;
  const ir::Scalar scalar = summed_as(runs.front().acc, thread_);
  const std::string type = element_type(scalar);
  // Whatever the type, the pool's two parts start where they always do: a thread may still be reading the
  // second.
  const auto typed = [&](const std::string& pointer) {
    return scalar == ir::Scalar::F64 ? pointer : fmt::format("((LOCAL {}*)({}))", type, pointer);
  };
  for (const Run& run : runs) {
    const PrivateSums& sums = thread_.private_sums[run.acc];
    for (int k = 0; k < run.count; ++k) {
      const std::string own = fmt::format("{}[{}]", sums.name, run.first_element + k);
      code.line("{}[({} + THREAD_INDEX) * {} + CHAIN_IN_TILE] = {};", typed("pool"),
                (run.first_row + k) * thread_count_, chains_per_group_,
                thread_.widened(own, sums.in_thread, scalar));
    }
  }
  code.open("");
  code.line("const {} sum = sum_rows{}({}, {}, {}, {}, {}, {});", type,
            scalar == ir::Scalar::F64 ? "" : "_" + type, typed("pool"),
            typed(fmt::format("pool + {}", rows * thread_count_ * chains_per_group_)), used, thread_count_,
            parts_of(thread_count_), chains_per_group_);
  everyone_ = leader_ = {};
  for (const Run& run : runs) {
    const std::string mine =
        fmt::format("THREAD_INDEX >= {} && THREAD_INDEX < {}", run.first_row, run.first_row + run.count);
    const std::string element = fmt::format("THREAD_INDEX + {}", run.first_element - run.first_row);
    const std::string place =
        thread_.element(run.acc, groups > 0 ? fmt::format("({}) * {} + BLOCK_Y", element, groups) : element);
    const std::string sum = thread_.widened("sum", scalar, run.acc->type.scalar);
    const std::string total = groups > 0 ? sum : thread_.sum(run.acc, place, sum);
    code.line("if ({}) {} = {};", mine, place,
              run.acc->is_real() ? total : fmt::format("(int)(i64)({})", total));
    everyone_.writes.insert(buffers_.family(run.acc));
  }
  code.close();
}

}  // namespace stanpede::targets::gpu
