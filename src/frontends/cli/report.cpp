#include "frontends/report/report.hpp"

#include <fmt/core.h>

#include "frontends/cli/commands.hpp"
#include "frontends/report/page_file.hpp"
#include "platform/files.hpp"
#include "platform/terminal.hpp"
#include "platform/threads.hpp"

namespace stanpede::cli {
namespace {

struct ReportArguments {
  std::vector<std::string> paths;
  std::string output;
  std::vector<std::string> plotted;
};

void write_report(const ReportArguments& arguments) {
  const bool is_one_folder = arguments.paths.size() == 1 && is_folder(arguments.paths.front());
  const std::string page = arguments.output.empty()
                               ? join_path(is_one_folder ? arguments.paths.front() : "", report::kPageName)
                               : arguments.output;
  report::check_page_path(page);
  io::ChainReaders chains = io::open_chains(arguments.paths);
  const report::Report report =
      report::make_report(std::move(chains), {.notes = fitting::find_fit_notes(arguments.paths),
                                              .plotted = arguments.plotted,
                                              .threads = available_cores()});
  ignore_write_signals();
  report::write_page(page, report.html);
  write_output(fmt::format("{}\nThe report is in '{}'.\n", report.verdict.sentence, page));
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<ReportArguments>();
  return {.name = "report",
          .help = "Write a fit's verdict, summary and plots as one HTML page",
          .example = "fit",
          .options = {fit_paths_option(arguments->paths),
                      path_option("--output", "FILE", arguments->output,
                                  "The page (default: report.html in the fit's folder)"),
                      list_option("--plot", "NAME", arguments->plotted,
                                  "Plot this variable or element, even in a large fit")},
          .run = [arguments] { write_report(*arguments); }};
}

}  // namespace stanpede::cli
