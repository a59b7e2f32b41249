#include "report/report.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/terminal.hpp"
#include "support/threads.hpp"

namespace stanpede::cli {
namespace {

struct ReportArguments {
  std::vector<std::string> paths;
  std::string output;
  std::vector<std::string> plotted;
};

// A slip of --output must not cost the user a program or draws.
std::string choose_page(const ReportArguments& arguments, const std::string& folder) {
  std::string page = arguments.output.empty() ? join_path(folder, "report.html") : arguments.output;
  if (is_plain_file(page) && !report::is_report(page)) {
    throw InputError(
        fmt::format("'{}' is there already, and is not a report\nChoose another --output.", page));
  }
  return page;
}

void write_report(const ReportArguments& arguments) {
  const bool is_one_folder = arguments.paths.size() == 1 && is_folder(arguments.paths.front());
  const std::string folder = is_one_folder ? arguments.paths.front() : "";
  const std::string page = choose_page(arguments, folder);
  const report::Report report =
      report::make_report(io::open_chains(arguments.paths),
                          {.notes = is_one_folder ? fitting::read_fit_notes(folder) : fitting::FitNotes(),
                           .plotted = arguments.plotted,
                           .threads = available_cores()});
  write_file(page, report.html);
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
