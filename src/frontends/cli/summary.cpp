#include "frontends/cli/fit_run.hpp"

namespace stanpede::cli {

Command summary_command() {
  const auto paths = std::make_shared<std::vector<std::string>>();
  return {.name = "summary",
          .help = "Summarize the draws of a fit",
          .example = "fit",
          .options = {fit_paths_option(*paths)},
          .run = [paths] {
            const fitting::FitSummary fit =
                fitting::summarize_fit(io::open_chains(*paths), available_cores());
            print_summary(fit, SIZE_MAX, fitting::find_fit_notes(*paths).warnings);
          }};
}

}  // namespace stanpede::cli
