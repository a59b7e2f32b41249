#include <memory>

#include "frontends/cli/commands.hpp"
#include "frontends/cmdstan/commands.hpp"
#include "platform/programs.hpp"
#include "platform/terminal.hpp"

namespace stanpede::cli {

Command cmdstan_command() {
  const auto folder = std::make_shared<std::string>();
  return {.name = "cmdstan",
          .help = "Make a folder that cmdstanpy, cmdstanr and brms take for CmdStan",
          .example = "~/stanpede-cmdstan",
          .options = {path_option("DIR", "DIR", *folder, "A new folder, or one to renew")},
          .run = [folder] {
            cmdstan::lay_out_folder(*folder);
            write_error(
                "'" + absolute_path(*folder) +
                "' is ready. Give it to set_cmdstan_path, or set CMDSTAN to it.\n"
                "Clients keep the executables that CmdStan built: remove those, or force a compilation.\n");
          }};
}

}  // namespace stanpede::cli
