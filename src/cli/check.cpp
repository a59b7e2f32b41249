#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "fitting/loading.hpp"
#include "syntax/limits.hpp"

namespace stanpede::cli {

Command check_command() {
  const auto program = std::make_shared<std::string>();
  return {.name = "check",
          .help = "Parse and type-check a program",
          .example = "model.stan",
          .options = {program_option(*program)},
          .run = [program] {
            fitting::load_program({*program, read_text_file(*program, syntax::kSourceLimit)}, note);
          }};
}

}  // namespace stanpede::cli
