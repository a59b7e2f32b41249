// frontends/c/launcher_win32.cpp reads what these attach.
#include <fmt/format.h>

#include "frontends/cmdstan/commands.hpp"
#include "frontends/cmdstan/launcher.hpp"
#include "platform/attachments.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/shared_library.hpp"

namespace stanpede::cmdstan {
namespace {

std::string copy_of_program(const std::vector<std::string>& engines, Attachments attachments) {
  attachments["engines"] = fmt::to_string(fmt::join(engines, "\n"));
  return with_attachments(folder_part(own_code_path()) + "stanpede.exe", attachments);
}

}  // namespace

std::string own_engine() { return own_code_path(); }

std::string tool_launcher(const std::vector<std::string>& engines, const std::string& tool) {
  return copy_of_program(engines,
                         {{"arguments", std::string(kToolFlag) + (tool.empty() ? "" : "\n") + tool}});
}

std::string model_launcher(const std::vector<std::string>& engines, const std::string& fields) {
  return copy_of_program(engines, {{"arguments", std::string(kToolFlag) + "\nmodel"}, {"model", fields}});
}

// A link would need an administrator.
void publish_engine(const std::string& path) {
  publish_file(path, copy_of_program({own_engine()}, {}), Runs::Yes);
}

bool is_program(std::string_view start) { return start.starts_with("MZ"); }

}  // namespace stanpede::cmdstan
