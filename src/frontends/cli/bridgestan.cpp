// The commands that need the shared libraries. frontends/bridgestan has the other side of a model's library.
#include <fmt/core.h>

#include <memory>

#include "frontends/cli/commands.hpp"
#include "frontends/cli/messages.hpp"
#include "platform/attachments.hpp"
#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/shared_library.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"
#include "syntax/limits.hpp"
#include "syntax/packed.hpp"

namespace stanpede::cli {
namespace {

std::string installed_library(const char* name) {
  std::string path = folder_part(own_code_path()) + library_file(name);
  if (!is_plain_file(path)) {
    throw InputError(
        fmt::format("'{}' is missing\nThe wheel and the archive have it. In a checkout, `make` builds it "
                    "beside the program.",
                    path));
  }
  return path;
}

struct BridgeStanArguments {
  std::string program;
  std::vector<std::string> include_paths;
  std::string output;
  std::string device = "auto";
  int threads = 0;  // all the cores of the machine that runs it
};

void write_model_library(const BridgeStanArguments& arguments) {
  const std::string& path = arguments.program;
  std::vector<std::string> notes;
  const syntax::ParsedProgram program =
      syntax::load_parsed({path, read_text_file(path, syntax::kSourceLimit)},
                          {.includes = {.later_folders = arguments.include_paths}}, notes);
  for (const std::string& text : notes) note(text);
  const std::string name = file_stem(path);
  // BridgeStan's own build would take a NAME_model.so for its work.
  const std::string output =
      arguments.output.empty() ? folder_part(path) + name + "_stanpede" + kLibraryEnding : arguments.output;
  if (path_exists(output) && (!is_plain_file(output) || read_attachments(output).empty())) {
    throw InputError(fmt::format(
        "'{}' is not a library that stanpede wrote\nRemove it, or give --output another name.", output));
  }
  const Attachments attachments = {{"name", name + "_model"},
                                   {"program", pack(program)},
                                   {"engine", installed_library("stanpede")},
                                   {"device", arguments.device},
                                   {"threads", std::to_string(arguments.threads)}};
  publish_file(output, with_attachments(installed_library("stanpede-bridgestan"), attachments), Runs::Yes);
  write_error(fmt::format("Wrote '{}'.\n", output));
}

}  // namespace

Command bridgestan_command() {
  const auto arguments = std::make_shared<BridgeStanArguments>();
  Option output = path_option("--output", "FILE", arguments->output, "The library to write");
  output.shown_default = fmt::format("NAME_stanpede{}, beside NAME.stan", kLibraryEnding);
  const Option device = {"--device",
                         "ID",
                         "auto, cpu, cuda[:N] or opencl[:PLATFORM:DEVICE]",
                         [&device = arguments->device](const std::string& text) { device = text; },
                         arguments->device,
                         {"auto", "cpu", "cuda", "opencl"}};
  Option threads = count_option("--threads", arguments->threads, settings::kThreads,
                                "The most threads that share one gradient");
  threads.shown_default = "all cores";
  return {.name = "bridgestan",
          .help = "Write a library that BridgeStan's clients load",
          .example = "model.stan --output model.so",
          .options = {program_option(arguments->program), include_path_option(arguments->include_paths),
                      output, device, threads},
          .run = [arguments] { write_model_library(*arguments); }};
}

Command library_command() {
  return {.name = "library",
          .help = "Print the path of the C library, whose header lies beside it",
          .run = [] { write_output(installed_library("stanpede") + "\n"); }};
}

}  // namespace stanpede::cli
