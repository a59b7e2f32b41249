// `make path/to/model`. Nothing is compiled yet, since that takes the data.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <istream>

#include "frontends/cmdstan/executable.hpp"
#include "frontends/cmdstan/folder.hpp"
#include "frontends/cmdstan/launcher.hpp"
#include "frontends/cmdstan/stanc.hpp"
#include "frontends/cmdstan/text.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

std::string setting(const MakeVariables& from_make, const std::string& name) {
  return std::string(io::trim_spaces(from_make(name)));
}

// To CmdStan any value is on, but whoever writes FALSE means off.
bool is_on(const MakeVariables& from_make, const std::string& name) {
  const std::string value = setting(from_make, name);
  return !value.empty() && value != "0" && value != "false" && value != "False" && value != "FALSE";
}

bool comes_from_file(const MakeVariables& from_make, const std::string& name) {
  return std::ranges::count(split_flags(from_make("FROM_FILES")), name) > 0;
}

// The caller's text is not expanded, but cmdstanr doubles each dollar sign for make.
std::string stanc_flags(const MakeVariables& from_make) {
  std::string flags = setting(from_make, "STANCFLAGS");
  if (comes_from_file(from_make, "STANCFLAGS")) return flags;
  for (size_t at = flags.find("$$"); at != std::string::npos; at = flags.find("$$", at + 1))
    flags.erase(at, 1);
  return flags;
}

bool assigns(std::string_view line, const std::string& name) {
  const size_t end = line.find_first_of(":?+=#");
  if (end == std::string_view::npos || line[end] == '#') return false;
  const std::vector<std::string> words = split_flags(line.substr(0, end));
  return !words.empty() && words.back() == name;
}

// The file and line that set a variable last.
std::string origin_of(const MakeVariables& from_make, const std::string& name) {
  std::string origin = "make's arguments or environment";
  if (!comes_from_file(from_make, name)) return origin;
  for (const std::string& file : split_flags(from_make("MAKEFILE_LIST"))) {
    if (!path_exists(file)) continue;
    const std::vector<std::string> lines = split_at('\n', read_text_file(file));
    for (size_t i = 0; i < lines.size(); ++i) {
      if (assigns(lines[i], name)) origin = fmt::format("{}, line {}", absolute_path(file), i + 1);
    }
  }
  return origin;
}

// A faulty id stops only a build that would use it, as in CmdStan.
std::string opencl_id(const MakeVariables& from_make, const std::string& name, bool used) {
  constexpr size_t kMostDigits = 6;
  const std::string id = setting(from_make, name);
  if (id.size() <= kMostDigits && id.find_first_not_of("0123456789") == std::string::npos) return id;
  const std::string fault = fmt::format(
      "{}: {} is {}, which is not a plain number. Write it as in {}=0. `stanpede devices` lists each device "
      "as "
      "opencl:PLATFORM:DEVICE.",
      origin_of(from_make, name), name, io::quote_briefly(id), name);
  if (used) throw InputError(fault);
  write_error("Warning: " + fault + "\n");
  return "";
}

std::string opencl_ids(const MakeVariables& from_make, bool used) {
  const std::string platform = opencl_id(from_make, "OPENCL_PLATFORM_ID", used);
  const std::string device = opencl_id(from_make, "OPENCL_DEVICE_ID", used);
  if (!used || (platform.empty() && device.empty())) return "";
  return (platform.empty() ? "0" : platform) + ":" + (device.empty() ? "0" : device);
}

bool names_cpp(const std::string& target) {
  return target.ends_with(".hpp") || target.ends_with(".o") || target.ends_with(".so");
}

// make tries to remake each makefile that it reads, such as the one that cmdstanr adds with -f, and each
// prerequisite in those. An executable whose program is gone is not such a file: it would be stale.
bool is_source(const std::string& target) {
  if (path_exists(target + ".stan") || !is_plain_file(target) || target.ends_with(".stan") ||
      names_cpp(target))
    return false;
  std::string start(4, ' ');
  open_text_file(target)->read(start.data(), std::ssize(start));
  return !is_program(start);
}

void check_target(const MakeVariables& from_make, const std::string& target) {
  if (!setting(from_make, "USER_HEADER").empty()) {
    throw InputError(
        fmt::format("{}: a USER_HEADER needs Stan's C++, which stanpede does not use. Write its "
                    "functions in Stan, or build this model with CmdStan.",
                    origin_of(from_make, "USER_HEADER")));
  }
  if (path_exists(target + ".stan")) return;
  if (target.ends_with(".stan")) {
    throw InputError(
        fmt::format("name the executable to make, not the program: leave \".stan\" off '{}'", target));
  }
  if (names_cpp(target)) {
    throw InputError(fmt::format("'{}' needs Stan's C++, which stanpede does not use", target));
  }
  throw InputError(fmt::format("there is no program '{}.stan'", absolute_path(target)));
}

}  // namespace

void make_model(const std::string& target, const MakeVariables& from_make) {
  const std::string stem =
      target.substr(0, target.size() - (target.ends_with(kProgramEnding) ? std::strlen(kProgramEnding) : 0));
  if (is_source(stem)) return;
  check_target(from_make, stem);
  Executable executable{.stanc_flags = stanc_flags(from_make),
                        .threads = is_on(from_make, "STAN_THREADS"),
                        .mpi = is_on(from_make, "STAN_MPI"),
                        .no_range_checks = is_on(from_make, "STAN_NO_RANGE_CHECKS"),
                        .opencl = is_on(from_make, "STAN_OPENCL"),
                        .chosen_by_variable = !environment("CMDSTAN").empty() && !variable_names_cmdstan()};
  executable.opencl_ids = opencl_ids(from_make, executable.opencl);
  PackedProgram packed = pack_program(stem + ".stan", split_flags(executable.stanc_flags));
  executable.model_name = std::move(packed.model_name);
  executable.program = std::move(packed.text);
  publish_file(stem + kProgramEnding, executable_text(executable, engine_places(".")), Runs::Yes);
}

}  // namespace stanpede::cmdstan
