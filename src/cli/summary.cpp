#include "cli/fit_run.hpp"

namespace stanpede::cli {

Command summary_command() {
  const auto paths = std::make_shared<std::vector<std::string>>();
  return {.name = "summary",
          .help = "Summarize the draws of a fit",
          .example = "fit",
          .options = {fit_paths_option(*paths)},
          .run = [paths] {
            print_summary(fitting::summarize_fit(io::open_chains(*paths), available_cores()), SIZE_MAX);
          }};
}

}  // namespace stanpede::cli
