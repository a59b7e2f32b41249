#include "targets/inspection.hpp"

#include <algorithm>

#include "analysis/cost.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::targets {
namespace {

using ir::Op;
using ir::Stmt;

constexpr double kLeastKernelWork = 200;
constexpr double kTrialSeconds = 0.3;
constexpr size_t kLeastTrials = 5;

void add_work(const Stmt& stmt, double runs, std::map<int, double>& work) {
  if (stmt.op == Op::Data || stmt.op == Op::Alloc) return;
  work[stmt.line] += runs * std::max(analysis::generic_costs().price(stmt), 1.0);
  for (const ir::Block* block : stmt.blocks) {
    for (const Stmt* inner : block->stmts) add_work(*inner, runs * analysis::trip_count(stmt), work);
  }
}

int64_t width_of(const Stmt& stmt) {
  int64_t widest = 1;
  for (const ir::Block* block : stmt.blocks) {
    for (const Stmt* inner : block->stmts) widest = std::max(widest, width_of(*inner));
  }
  return stmt.mapping == ir::Mapping::Serial
             ? widest
             : std::min<int64_t>(widest * static_cast<int64_t>(analysis::trip_count(stmt)), INT32_MAX);
}

bool stands_alone(const Stmt& stmt) {
  KernelReport report;
  report.add(stmt);
  return report.total_work() >= kLeastKernelWork;
}

// A print of no text, which no program makes, marks the end of each kernel.
Stmt* new_mark(ir::Function& function) {
  Stmt* mark = function.new_stmt(Op::Print);
  mark->site = std::make_shared<ir::Site>(ir::Site{ir::Site::Kind::Output, {}, {""}});
  mark->parent = function.body;
  return mark;
}

std::vector<HostKernel> divide_and_mark(ir::Function& function) {
  std::vector<HostKernel> kernels;
  std::vector<Stmt*> marked;
  bool may_join = false;
  for (Stmt* stmt : function.body->stmts) {
    if (stmt->op != Op::Data && stmt->op != Op::Alloc) {
      const bool is_alone = stands_alone(*stmt);
      if (is_alone || !may_join) {
        if (!kernels.empty()) marked.push_back(new_mark(function));
        kernels.push_back({.report = {"cpu"}, .is_routine = stmt->op == Op::Routine});
      }
      may_join = !is_alone;
      kernels.back().report.add(*stmt);
      ir::walk(*stmt, [&](const Stmt& inner) {
        if (inner.op == Op::Routine) kernels.back().routines.push_back(inner.routine);
      });
    }
    marked.push_back(stmt);
  }
  marked.push_back(new_mark(function));
  function.body->stmts = std::move(marked);
  return kernels;
}

}  // namespace

void KernelReport::add(const Stmt& stmt) {
  add_work(stmt, 1, work);
  parallel_iterations = std::max(parallel_iterations, width_of(stmt));
}

double KernelReport::total_work() const {
  double total = 0;
  for (const auto& [line, amount] : work) total += amount;
  return total;
}

std::vector<HostKernel> inspect_on_host(
    ir::Program program, Points points,
    const std::function<std::unique_ptr<Executable>(ir::Program)>& compile) {
  std::vector<HostKernel> kernels = divide_and_mark(program.entry());
  if (points.empty()) return kernels;

  const std::unique_ptr<Executable> executable = compile(std::move(program));
  const std::unique_ptr<Batch> batch = executable->open(1);
  std::ranges::copy(points.front(), batch->input(0).begin());
  const std::vector<double> seconds = median_durations([&] {
    std::vector<double> ends;
    ends.reserve(kernels.size());
    Stopwatch stopwatch;
    batch->runtime(0).output = [&](std::string_view text) {
      if (text.empty()) ends.push_back(stopwatch.seconds());
    };
    stopwatch = {};
    batch->run(1);
    ends.resize(kernels.size());
    return ends;
  });
  for (size_t k = 0; k < kernels.size(); ++k) kernels[k].report.seconds = seconds[k];
  return kernels;
}

std::vector<double> median_durations(const std::function<std::vector<double>()>& trial) {
  std::vector<std::vector<double>> trials;
  for (const Stopwatch all; trials.size() < kLeastTrials || all.seconds() < kTrialSeconds;)
    trials.push_back(trial());
  std::vector<double> durations;
  double start = 0;
  for (size_t k = 0; k < trials.front().size(); ++k) {
    const auto middle = trials.begin() + trials.size() / 2;
    std::ranges::nth_element(trials, middle, {}, [&](const std::vector<double>& ends) { return ends[k]; });
    durations.push_back(std::max((*middle)[k] - start, 0.0));
    start += durations.back();
  }
  return durations;
}

}  // namespace stanpede::targets
