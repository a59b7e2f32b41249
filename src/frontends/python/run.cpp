#include "frontends/python/run.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cmath>

#include "fitting/summary/fit_summary.hpp"
#include "frontends/python/bindings.hpp"
#include "frontends/report/page_file.hpp"
#include "frontends/report/report.hpp"

namespace stanpede::python {
namespace {

nb::list texts_of(const std::vector<fitting::Warning>& warnings) {
  nb::list texts;
  for (const fitting::Warning& warning : warnings) texts.append(bytes_of(warning.text()));
  return texts;
}

// A view of all rows, with how many in each chain come before the draws, and how many draws each has reached.
nb::object rows_of(Run& run) {
  if (run.table.chains().empty()) return nb::none();
  const fitting::Layout& layout = run.table.layout();
  const size_t rows = static_cast<size_t>(layout.warmup_rows) + layout.draws;
  std::vector<int> draws;
  for (const fitting::MemoryTable::Chain& chain : run.table.chains()) draws.push_back(chain.draws);
  const Array values(run.table.values(), {run.table.chains().size(), rows, layout.columns.size()},
                     nb::find(run));
  return nb::make_tuple(values, layout.warmup_rows, draws);
}

// The fields of python/stanpede/_fit.py's Layout.
nb::tuple layout_of(const Run& run) {
  const fitting::Layout& layout = run.table.layout();
  return nb::make_tuple(layout.columns, layout.own_columns, layout.start_groups, layout.max_depth);
}

// A warning's trust, finding, meaning and advice.
using WarningFields = std::tuple<int, nb::bytes, nb::bytes, nb::bytes>;

// Those of io::TransitionCounts.
using CountFields = std::tuple<int64_t, int64_t, int64_t, double>;

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// The fields of python/stanpede/_fit.py's Remarks.
nb::tuple remarks_of(const Run& run) {
  std::vector<WarningFields> warnings;
  for (const auto& [trust, finding, meaning, advice] : run.warnings)
    warnings.emplace_back(static_cast<int>(trust), bytes_of(finding), bytes_of(meaning), bytes_of(advice));
  std::vector<CountFields> counts;
  for (const fitting::MemoryTable::Chain& chain : run.table.chains()) {
    const auto& [transitions, divergences, at_max_depth, energy_fraction] = chain.counts;
    counts.emplace_back(transitions, divergences, at_max_depth, energy_fraction);
  }
  return nb::make_tuple(bytes_of(run.comments), warnings, counts);
}

// Fills a run that has not run, from a fit that was cut or pickled.
void restore(Run& run, const Given<nb::ndim<3>>& values, std::vector<std::string> columns, size_t own_columns,
             int start_groups, int max_depth, const nb::bytes& comments,
             const std::vector<WarningFields>& warnings, const std::vector<CountFields>& counts) {
  run.comments = text_of(comments);
  for (const auto& [trust, finding, meaning, advice] : warnings)
    run.warnings.push_back(
        {static_cast<fitting::Trust>(trust), text_of(finding), text_of(meaning), text_of(advice)});
  const fitting::Layout layout{.columns = std::move(columns),
                               .own_columns = own_columns,
                               .chains = static_cast<int>(values.shape(0)),
                               .draws = static_cast<int>(values.shape(1)),
                               .start_groups = start_groups,
                               .max_depth = max_depth};
  run.table.begin(layout);
  const double* next = values.data();
  for (int chain = 0; chain < layout.chains; ++chain) {
    const auto& [transitions, divergences, at_max_depth, energy_fraction] = counts.at(chain);
    run.table.take_transitions(chain, {transitions, divergences, at_max_depth, energy_fraction});
    for (int draw = 0; draw < layout.draws; ++draw, next += values.shape(2))
      run.table.take_row({.chain = chain, .values = {next, values.shape(2)}});
  }
}

// The columns' names, a row of figures for each, whether R-hat is nested, and the warnings.
nb::tuple summarize(const Run& run, int threads) {
  fitting::FitSummary fit;
  run_released([&] { fit = fitting::summarize_fit(run.table.readers(run.comments), threads); });
  constexpr size_t kFigures = 9;
  nb::list names;
  std::vector<double> figures;
  for (const auto& [column, of] : fit.quantities) {
    names.append(column);
    const auto of_chains = [&](double figure) { return fit.from_chains ? figure : NAN; };
    const std::array<double, kFigures> row = {of.mean,
                                              of_chains(of.mcse),
                                              of.sd,
                                              of.q5,
                                              of.q50,
                                              of.q95,
                                              of_chains(of.ess_bulk),
                                              of_chains(of.ess_tail),
                                              of_chains(fit.nested ? of.nested_r_hat : of.r_hat)};
    figures.insert(figures.end(), row.begin(), row.end());
  }
  return nb::make_tuple(names, make_array(std::move(figures), {fit.quantities.size(), kFigures}), fit.nested,
                        texts_of(fitting::fit_warnings(fit, fitting::Spelling::Keywords)));
}

void write_report(const Run& run, const nb::bytes& path, const nb::bytes& program, double load_seconds,
                  double run_seconds, int threads) {
  const report::ReportOptions options{.notes = {text_of(program), load_seconds, run_seconds, run.warnings},
                                      .spelling = fitting::Spelling::Keywords,
                                      .threads = threads};
  io::ChainReaders chains = run.table.readers(run.comments);
  const std::string page = text_of(path);
  run_released([&] {
    report::check_page_path(page);
    report::write_page(page, report::make_report(std::move(chains), options).html);
  });
}

}  // namespace

void bind_run(nb::module_& module) {
  nb::class_<Run>(module, "Run")
      .def(nb::init<>())
      .def("progress",
           [](const Run& run) {
             return nb::make_tuple(run.steps.load(), run.total_steps.load(), run.in_warmup.load());
           })
      .def("warnings", [](const Run& run) { return texts_of(run.warnings); })
      .def("remarks", remarks_of)
      .def("report", write_report)
      .def("layout", layout_of)
      .def("rows", rows_of)
      .def("restore", restore)
      .def("summarize", summarize);
}

}  // namespace stanpede::python
