#include "targets/gpu/codegen/group_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace stanpede::targets::gpu {
namespace {

using ir::Op;

// Together under the 32 KB that OpenCL promises.
constexpr int64_t kSharedWords = 1280;
constexpr int64_t kPoolWords = 2048;

// A row of bins is summed in this many parts, and then the parts are.
int parts_of(int lanes) { return 1 << (std::bit_width(unsigned(lanes)) / 2); }

// How many bins are summed in one round.
int pool_rows(int lanes, int mates) {
  return std::min<int>(kPoolWords / (lanes * mates), lanes / parts_of(lanes));
}

}  // namespace

bool GroupWriter::Traffic::clashes_with(const Traffic& other) const {
  return overlap(reads, other.writes) || overlap(writes, other.reads) || overlap(writes, other.writes);
}

void GroupWriter::write_chain(const Stmts& stmts) {
  threads_ = {"LANE", lanes_};
  write_block(stmts);
}

void GroupWriter::write_grid(ir::Stmt& map, Phase::Kind kind, int groups) {
  Code& code = thread_.code;
  threads_ = {fmt::format("GROUP * {} + LANE", lanes_), int64_t{groups} * lanes_};
  leaders_ = {"GROUP", groups};
  code.open("if (GROUP < {})", groups);
  ir::Values open;
  const Footprint print = buffers_.footprint(map);
  for (ir::Value* partials : print.binned)
    thread_.open_bins(open.emplace_back(partials), buffers_.capacity(partials) / groups);
  if (kind == Phase::Kind::Rows) {
    thread_.escapable({threads_, true, !print.is_open_ended}, [&] { write_nest_for_threads(map, threads_); });
  } else {
    // An earlier map of this kernel may have left some lanes behind.
    code.line("if (anyone(failure != NO_FAILURE, ballot)) FAIL(NO_FAILURE - 1);");
    thread_.escapable({leaders_}, [&] {
      write_nest(map, leaders_, [&](const Stmts& body) {
        write_block(body);
        settle();
      });
    });
  }
  close_bins(open, groups);
  code.close();
}

void GroupWriter::write_block(const Stmts& stmts) {
  ir::Values open;
  for (ir::Stmt* stmt : stmts) {
    const Footprint print = buffers_.footprint(*stmt);
    const auto is_needed = [&](ir::Value* acc) {
      return print.reads.contains(buffers_.family(acc)) || print.stores.contains(buffers_.family(acc));
    };
    if (std::ranges::any_of(open, is_needed)) close_bins(open);
    if (print.has_parallel_map) open_bins(*stmt, print, open);
    write_statement(*stmt, print);
  }
  close_bins(open);
}

void GroupWriter::write_statement(ir::Stmt& stmt, const Footprint& print) {
  const Traffic traffic = traffic_of(print);
  if (stmt.op == Op::Alloc) {
    if (!share(stmt.result())) thread_.declare_alloc(stmt.result());
  } else if (is_parallel(stmt)) {
    admit(traffic, false);
    thread_.escapable({threads_, some_may_have_failed_, !print.is_open_ended},
                      [&] { write_nest_for_threads(stmt, {"LANE", lanes_}); });
    some_may_have_failed_ |= print.may_fail;
  } else if (print.has_parallel_map) {
    settle();
    thread_.control(stmt, [&](const ir::Block& block) {
      write_block(block.stmts);
      settle();
    });
  } else if (!print.stores.empty() || !print.adds.empty() || print.scratch > 0) {
    admit(traffic, true);
    write_for_leader(stmt, print);
  } else {
    // A loop may end only because an earlier check held.
    if (some_may_have_failed_ && print.is_open_ended) barrier();
    admit(traffic, false);
    thread_.statement(stmt);
  }
}

void GroupWriter::write_for_leader(const ir::Stmt& stmt, const Footprint& print) {
  Code& code = thread_.code;
  code.open("if (LANE == 0)");
  thread_.escapable({leaders_, some_may_have_failed_, !print.is_open_ended}, [&] {
    thread_.statement(stmt);
    for (const ir::Value* result : stmt.results) {
      shared_.line("SHARED {} relayed_{};", variable_type(result), name_of(result));
      code.line("relayed_{0} = {0};", name_of(result));
    }
  });
  code.close();
  some_may_have_failed_ |= print.may_fail;
  if (stmt.results.empty()) return;
  barrier();
  for (ir::Value* result : stmt.results) {
    code.line("const {0} {1} = relayed_{1};", variable_type(result), name_of(result));
    everyone_.reads.insert(result);
  }
}

void GroupWriter::write_nest(ir::Stmt& map, const Crew& sharers,
                             const std::function<void(const Stmts&)>& write_body) {
  Code& code = thread_.code;
  const Stmts nest = perfect_nest(map);
  int64_t within = iterations_of({nest.begin() + 1, nest.end()});
  const std::string flat = "at_" + name_of(map.body().args[0]);
  const std::string count =
      nest.size() == 1 ? name_of(map.operands[0]) : fmt::format("{} * {}", name_of(map.operands[0]), within);
  // Out of a loop the compiler would lift whatever it could, into registers that are better spent on bins.
  if (iterations_of(nest) <= sharers.size) {
    code.line("const unsigned {} = {};", flat, sharers.member);
    code.open("if ({} < {})", flat, count);
  } else {
    code.open("for (unsigned {0} = {1}; {0} < {2}; {0} += {3})", flat, sharers.member, count, sharers.size);
  }
  Stmts body;
  for (const ir::Stmt* level : nest) {
    const std::string wrap = level == &map ? "" : " % " + name_of(level->operands[0]);
    if (level != &map) within /= bound_of(level->operands[0]);
    code.line("const int {} = {}{}{};", name_of(level->body().args[0]), flat,
              within == 1 ? "" : fmt::format(" / {}", within), wrap);
    const Stmts& stmts = level->body().stmts;
    body.insert(body.end(), stmts.begin(), stmts.end() - (level == nest.back() ? 0 : 1));
  }
  write_body(body);
  code.close();
}

void GroupWriter::write_nest_for_threads(ir::Stmt& map, const Crew& sharers) {
  write_nest(map, sharers, [&](const Stmts& body) {
    for (const ir::Stmt* stmt : body) thread_.statement(*stmt);
  });
}

GroupWriter::Traffic GroupWriter::traffic_of(const Footprint& print) const {
  Traffic traffic{print.reads, print.stores};
  std::erase_if(traffic.reads,
                [&](ir::Value* buffer) { return buffer->is(Op::Data) && !buffers_.has_aliases(buffer); });
  for (ir::Value* acc : print.adds) {
    if (!thread_.bins.contains(acc)) traffic.writes.insert(buffers_.family(acc));
  }
  return traffic;
}

void GroupWriter::admit(const Traffic& traffic, bool is_leader) {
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

bool GroupWriter::share(ir::Value* buffer) {
  const int64_t words = std::max<int64_t>(1, buffers_.capacity(buffer));
  if (buffers_.has_aliases(buffer) || shared_words_ + words > kSharedWords) return false;
  shared_words_ += words;
  shared_.line("SHARED {} {}[{}];", element_type(buffer), name_of(buffer), words);
  thread_.declare_array(buffer);
  return true;
}

std::string GroupWriter::shared_declarations() const {
  Code code(1);
  code.line("SHARED int ballot[1];");
  if (pool_words_ > 0) code.line("SHARED double pool[{}];", pool_words_);
  return code.text() + shared_.text();
}

void GroupWriter::open_bins(const ir::Stmt& stmt, const Footprint& print, ir::Values& open) {
  for (ir::Value* acc : print.binned) {
    ir::Value* family = buffers_.family(acc);
    const bool needs_sum = print.reads.contains(family) || print.stores.contains(family);
    if (thread_.bins.contains(acc) || (needs_sum && !is_parallel(stmt))) continue;
    thread_.open_bins(open.emplace_back(acc), buffers_.capacity(acc));
  }
}

// Neighbouring bins of one accumulator, and the rows of the pool that they take.
struct GroupWriter::Run {
  ir::Value* acc;
  int64_t first_bin;
  int first_row;
  int count;
};

void GroupWriter::close_bins(ir::Values& open, int groups) {
  const int most_rows = pool_rows(lanes_, mates_);
  std::vector<Run> runs;
  int rows = 0;
  for (ir::Value* acc : open) {
    const int64_t count = buffers_.capacity(acc) / std::max(groups, 1);
    for (int64_t bin = 0; bin < count; bin += runs.back().count) {
      // Two members of a family may be one buffer, so they are not written at once.
      if (rows == most_rows || (rows > 0 && buffers_.has_aliases(acc))) {
        sum_runs(std::exchange(runs, {}), groups);
        rows = 0;
      }
      runs.push_back({acc, bin, rows, static_cast<int>(std::min<int64_t>(count - bin, most_rows - rows))});
      rows += runs.back().count;
    }
  }
  if (!runs.empty()) sum_runs(runs, groups);
  for (ir::Value* acc : std::exchange(open, {})) thread_.bins.erase(acc);
}

void GroupWriter::sum_runs(const std::vector<Run>& runs, int groups) {
  Code& code = thread_.code;
  const int rows = pool_rows(lanes_, mates_);
  const int used = runs.back().first_row + runs.back().count;
  pool_words_ = (rows + 1) * lanes_ * mates_;
  for (const Run& run : runs) {
    for (int k = 0; k < run.count; ++k) {
      code.line("pool[({} + LANE) * {} + MATE] = {}[{}];", (run.first_row + k) * lanes_, mates_,
                thread_.bins[run.acc], run.first_bin + k);
    }
  }
  code.open("");
  code.line("const double sum = sum_rows(pool, pool + {}, {}, {}, {}, {});", rows * lanes_ * mates_, used,
            lanes_, parts_of(lanes_), mates_);
  everyone_ = leader_ = {};
  for (const Run& run : runs) {
    const std::string mine = fmt::format("LANE >= {} && LANE < {}", run.first_row, run.first_row + run.count);
    const std::string bin = fmt::format("LANE + {}", run.first_bin - run.first_row);
    const std::string place =
        thread_.element(run.acc, groups > 0 ? fmt::format("({}) * {} + GROUP", bin, groups) : bin);
    const bool is_real = run.acc->type.scalar == ir::Scalar::F64;
    const std::string total = groups > 0 ? "sum" : place + " + sum";
    code.line("if ({}) {} = {};", mine, place, is_real ? total : fmt::format("(int)(wide)({})", total));
    everyone_.writes.insert(buffers_.family(run.acc));
  }
  code.close();
}

}  // namespace stanpede::targets::gpu
