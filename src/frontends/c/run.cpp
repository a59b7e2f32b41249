#include "frontends/c/run.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "fitting/summary/fit_summary.hpp"
#include "frontends/c/calls.hpp"
#include "frontends/report/page_file.hpp"
#include "frontends/report/report.hpp"
#include "io/json_writer.hpp"
#include "io/run_record.hpp"
#include "syntax/ast.hpp"

using namespace stanpede;

namespace {

stanpede_chain shown_chain(const fitting::MemoryTable::Chain& chain) {
  stanpede_chain shown{.warmup_rows = chain.warmup_rows,
                       .draws = chain.draws,
                       .warmup_seconds = chain.timing.warmup,
                       .sampling_seconds = chain.timing.sampling,
                       .transitions = chain.counts.transitions,
                       .divergences = chain.counts.divergences,
                       .at_max_depth = chain.counts.at_max_depth,
                       .energy_fraction = chain.counts.energy_fraction};
  if (chain.adaptation) {
    shown.step_size = chain.adaptation->step_size;
    shown.inverse_metric = chain.adaptation->inverse_metric.data();
    shown.inverse_metric_size = chain.adaptation->inverse_metric.size();
  }
  return shown;
}

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

fitting::Timing restore_chain(fitting::MemoryTable& table, const stanpede_table& stored, int number) {
  const stanpede_chain chain =
      stored.chains != nullptr
          ? stored.chains[number]
          : stanpede_chain{.warmup_rows = stored.warmup_rows, .draws = stored.draws, .energy_fraction = NAN};
  if (chain.warmup_rows > stored.warmup_rows || chain.draws > stored.draws)
    throw UsageError("a chain has more rows than its table");
  const size_t width = stored.column_count;
  const auto take_rows = [&](size_t first, int count, bool is_warmup) {
    first += number * (static_cast<size_t>(stored.warmup_rows) + stored.draws);
    for (int row = 0; row < count; ++row) {
      const double* values = c::required(stored.values, "values") + ((first + row) * width);
      table.take_row({.chain = number, .warmup = is_warmup, .values = {values, width}});
    }
  };
  take_rows(0, chain.warmup_rows, true);
  take_rows(stored.warmup_rows, chain.draws, false);
  table.take_transitions(number,
                         {chain.transitions, chain.divergences, chain.at_max_depth, chain.energy_fraction});
  if (chain.step_size > 0) {
    table.take_adaptation(
        number, {chain.step_size, {chain.inverse_metric, chain.inverse_metric + chain.inverse_metric_size}});
  }
  return {chain.warmup_seconds, chain.sampling_seconds};
}

void restore(stanpede_run& run, const stanpede_table& stored) {
  if (stored.chain_count < 1 || stored.warmup_rows < 0 || stored.draws < 0 ||
      stored.own_columns > stored.column_count)
    throw UsageError("the table's counts are impossible");
  run.comments = text_of(stored.comments);
  if (stored.notes != nullptr) run.notes = fitting::parse_fit_notes(stored.notes, "the table's notes");
  run.converged = stored.converged != 0;
  for (size_t k = 0; k < stored.warning_count; ++k) {
    const auto& [trust, finding, meaning, advice] = c::required(stored.warnings, "warnings")[k];
    if (trust < 0 || trust > static_cast<int>(fitting::Trust::Unsound))
      throw UsageError("a warning's trust must be 0, 1 or 2");
    run.warnings.push_back(
        {static_cast<fitting::Trust>(trust), text_of(finding), text_of(meaning), text_of(advice)});
  }
  fitting::Layout layout{.own_columns = stored.own_columns,
                         .chains = stored.chain_count,
                         .warmup_rows = stored.warmup_rows,
                         .draws = stored.draws,
                         .start_groups = stored.start_groups,
                         .max_depth = stored.max_depth};
  for (size_t k = 0; k < stored.column_count; ++k)
    layout.columns.emplace_back(c::required(c::required(stored.columns, "columns")[k], "columns"));
  run.table.begin(layout);
  std::vector<fitting::Timing> timings;
  for (int chain = 0; chain < layout.chains; ++chain)
    timings.push_back(restore_chain(run.table, stored, chain));
  run.table.finish(timings);
}

io::ChainReaders readers_of(const stanpede_run* run) {
  if (!c::required(run, "run")->shown) throw UsageError("the run has no draws");
  return run->table.readers(run->comments);
}

void write_summary(io::JsonWriter& json, const fitting::FitSummary& fit) {
  json.key("columns").array(fit.quantities, [&](const fitting::Quantity& each) { json.value(each.column); });
  json.key("figures").array(fit.quantities, [&](const fitting::Quantity& each) {
    const auto of_chains = [&](double figure) { return fit.from_chains ? figure : NAN; };
    const inference::Summary& of = each.summary;
    json.value(std::array{of.mean, of_chains(of.mcse), of.sd, of.q5, of.q50, of.q95, of_chains(of.ess_bulk),
                          of_chains(of.ess_tail), of_chains(fit.nested ? of.nested_r_hat : of.r_hat)});
  });
  json.member("nested", fit.nested);
  json.key("warnings")
      .array(fitting::fit_warnings(fit, fitting::Spelling::Keywords),
             [&](const fitting::Warning& warning) { json.value(warning.text()); });
}

void add_integers(const syntax::Type& type, const std::string& name, std::vector<std::string>& names) {
  if (type.base == syntax::Base::Int) names.push_back(name);
  for (size_t k = 0; k < type.members.size(); ++k)
    add_integers(type.members[k], name + "." + std::to_string(k + 1), names);
}

void write_description(io::JsonWriter& json, const stanpede_run& run) {
  json.member("method", std::string(readers_of(&run).front()->facts().text("method")));
  const std::optional<io::RunRecord> record = io::read_head_comments(run.comments);
  json.member("device", record ? record->device : "cpu");
  json.member("precision", record && !record->precision.name.empty() ? record->precision.name : "float64");
  record ? json.member("seed", record->seed) : json.key("seed").null();
  record ? json.member("data_seed", record->data_seed.value_or(record->seed)) : json.key("data_seed").null();
  std::vector<std::string> integers;
  if (const std::shared_ptr<const syntax::Program> program = run.notes.checked_program()) {
    for (const syntax::Stmt& stmt : program->block(syntax::Block::GeneratedQuantities)) {
      if (stmt.declaration) add_integers(stmt.declaration->type.type, stmt.declaration->name, integers);
    }
  }
  json.member("integers", integers);
}

}  // namespace

void stanpede_run::fill(const std::function<void()>& work) {
  if (std::exchange(is_used_, true)) throw UsageError("the run has been used. Make a new one.");
  try {
    work();
  } catch (const std::exception&) {
    show();
    throw;
  }
  show();
}

void stanpede_run::show() {
  if (table.chains().empty()) return;
  const fitting::Layout& layout = table.layout();
  for (const std::string& column : layout.columns) shown_columns_.push_back(column.c_str());
  for (const fitting::MemoryTable::Chain& chain : table.chains()) shown_chains_.push_back(shown_chain(chain));
  for (const fitting::Warning& each : warnings) {
    shown_warnings_.push_back(
        {static_cast<int>(each.trust), each.finding.c_str(), each.meaning.c_str(), each.advice.c_str()});
  }
  shown_notes_ = fitting::fit_notes_json(notes);
  shown = {.column_count = layout.columns.size(),
           .own_columns = layout.own_columns,
           .columns = shown_columns_.data(),
           .chain_count = layout.chains,
           .warmup_rows = layout.warmup_rows,
           .draws = layout.draws,
           .values = table.values(),
           .chains = shown_chains_.data(),
           .start_groups = layout.start_groups,
           .max_depth = layout.max_depth,
           .converged = converged ? 1 : 0,
           .comments = comments.c_str(),
           .warning_count = shown_warnings_.size(),
           .warnings = shown_warnings_.data(),
           .notes = shown_notes_.c_str()};
}

stanpede_status stanpede_run_new(stanpede_run** run) {
  return c::guarded([&] {
    c::required(run, "run");
    *run = new stanpede_run;
  });
}

void stanpede_run_free(stanpede_run* run) { delete run; }

stanpede_progress stanpede_run_progress(const stanpede_run* run) {
  if (run == nullptr) return {};
  return {run->steps, run->total_steps, run->in_warmup ? 1 : 0};
}

const stanpede_table* stanpede_run_table(const stanpede_run* run) {
  return run != nullptr && run->shown ? &*run->shown : nullptr;
}

stanpede_status stanpede_run_restore(stanpede_run* run, const stanpede_table* table) {
  return c::guarded(
      [&] { c::required(run, "run")->fill([&] { restore(*run, *c::required(table, "table")); }); });
}

stanpede_status stanpede_run_describe(const stanpede_run* run, const char** json) {
  return c::guarded([&] {
    std::string text;
    c::run_long([&] {
      text = io::json_object([&](io::JsonWriter& all) { write_description(all, *c::required(run, "run")); });
    });
    c::give_text(std::move(text), json);
  });
}

stanpede_status stanpede_run_summarize(const stanpede_run* run, const char** json) {
  return c::guarded([&] {
    std::string text;
    c::run_long([&] {
      const fitting::FitSummary fit =
          fitting::summarize_fit(readers_of(run), available_cores(), {}, run->notes.checked_program().get());
      text = io::json_object([&](io::JsonWriter& summary) { write_summary(summary, fit); });
    });
    c::give_text(std::move(text), json);
  });
}

stanpede_status stanpede_run_report(const stanpede_run* run, const char* path, const char* code,
                                    double load_seconds, double run_seconds) {
  return c::guarded([&] {
    c::run_long([&] {
      io::ChainReaders chains = readers_of(run);
      fitting::FitNotes notes =
          code != nullptr ? fitting::FitNotes{code, load_seconds, run_seconds} : run->notes;
      notes.warnings = run->warnings;
      const report::ReportOptions options{
          .notes = std::move(notes), .spelling = fitting::Spelling::Keywords, .threads = available_cores()};
      report::check_page_path(c::required(path, "path"));
      report::write_page(path, report::make_report(std::move(chains), options).html);
    });
  });
}
