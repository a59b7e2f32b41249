#include "fitting/run/loading.hpp"
#include "frontends/cli/commands.hpp"
#include "frontends/cli/messages.hpp"
#include "syntax/limits.hpp"

namespace stanpede::cli {

Command check_command() {
  const auto program = std::make_shared<std::string>();
  const auto folders = std::make_shared<std::vector<std::string>>();
  return {.name = "check",
          .help = "Parse and type-check a program",
          .example = "model.stan",
          .options = {program_option(*program), include_path_option(*folders)},
          .run = [program, folders] {
            fitting::load_program({*program, read_text_file(*program, syntax::kSourceLimit)}, *folders, note);
          }};
}

}  // namespace stanpede::cli
