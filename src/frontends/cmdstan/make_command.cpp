// Stands in for make itself, which Windows lacks. It does what the folder's makefile does, but it reads only
// plain assignments.
#include <fmt/core.h>

#include <map>
#include <optional>

#include "frontends/cmdstan/commands.hpp"
#include "frontends/cmdstan/folder.hpp"
#include "frontends/cmdstan/text.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "platform/programs.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

struct Assignment {
  std::string name;
  char kind;  // '+', '?', or another for a plain one
  std::string value;
};

std::optional<Assignment> assignment_in(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0) return std::nullopt;
  const std::string_view left = text.substr(0, text.find_last_not_of(":+?", equals - 1) + 1);
  const std::vector<std::string> words = split_flags(left);
  const bool has_keyword = words.size() == 2 && (words[0] == "export" || words[0] == "override");
  if ((words.size() != 1 && !has_keyword) || left.find_first_of("/\\") != std::string_view::npos)
    return std::nullopt;
  return Assignment{words.back(), text[equals - 1], std::string(io::trim_spaces(text.substr(equals + 1)))};
}

class Variables {
 public:
  void take_argument(const Assignment& assignment) { assign(given_, assignment); }

  void read(const std::string& file) {
    read_.insert_or_assign("MAKEFILE_LIST", value_in(read_, "MAKEFILE_LIST") + " " + file);
    const std::vector<std::string> lines = split_at('\n', read_text_file(file));
    std::string whole;
    for (size_t k = 0; k < lines.size(); ++k) {
      whole += io::trim_spaces(lines[k].substr(0, lines[k].find_first_of("#\r")));
      if (whole.ends_with('\\')) {
        whole.back() = ' ';
      } else if (const std::optional<Assignment> assignment = assignment_in(whole)) {
        assign(read_, *assignment);
        whole.clear();
      } else if (!whole.empty()) {
        throw InputError(
            fmt::format("{}, line {}: without make, stanpede reads only lines such as NAME=VALUE. "
                        "Remove this one.",
                        absolute_path(file), k + 1));
      }
    }
  }

  std::string operator()(const std::string& name) const {
    if (name != "FROM_FILES") return value_in(given_.contains(name) ? given_ : read_, name);
    std::string names;
    for (const auto& [each, value] : read_) names += given_.contains(each) ? "" : each + " ";
    return names;
  }

 private:
  using Values = std::map<std::string, std::string>;

  static std::string value_in(const Values& values, const std::string& name) {
    return values.contains(name) ? values.at(name) : environment(name);
  }

  static void assign(Values& values, const Assignment& assignment) {
    const std::string earlier = value_in(values, assignment.name);
    if (assignment.kind == '?' && !earlier.empty()) return;
    values[assignment.name] =
        (assignment.kind == '+' && !earlier.empty() ? earlier + " " : "") + assignment.value;
  }

  Values given_;
  Values read_{{"CPPFLAGS_SUNDIALS", "-fPIC"}};
};

}  // namespace

void run_make(const std::vector<std::string>& words) {
  Variables variables;
  std::vector<std::string> targets;
  for (size_t k = 0; k < words.size(); ++k) {
    if (words[k] == "-f" || words[k] == "-j") {
      ++k;  // cmdstanr's own makefile only prints a variable
    } else if (const std::optional<Assignment> assignment = assignment_in(words[k])) {
      variables.take_argument(*assignment);
    } else if (!words[k].starts_with('-')) {
      targets.push_back(words[k]);
    }
  }
  if (path_exists("make/local")) variables.read("make/local");
  for (const std::string& target : targets) {
    constexpr std::string_view kQuery = "print-";
    if (target.starts_with(kQuery)) {
      const std::string name = target.substr(kQuery.size());
      write_output(fmt::format("{} = {}\n", name, variables(name)));
    } else if (target == "build" || target.starts_with("bin/")) {
      lay_out_folder(".");
    } else if (target != "clean" && target != "clean-all") {
      make_model(target, variables);
    }
  }
}

}  // namespace stanpede::cmdstan
