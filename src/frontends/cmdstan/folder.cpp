#include "frontends/cmdstan/folder.hpp"

#include <fmt/core.h>

#include "frontends/cmdstan/commands.hpp"
#include "frontends/cmdstan/launcher.hpp"
#include "io/stan_version.hpp"
#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

constexpr std::string_view kMakefileMark = "# Made by `stanpede cmdstan`";

// Names and values reach stanpede through the environment, so that neither make nor sh takes them for code.
constexpr std::string_view kMakefileRules = R"make(
MAKEFLAGS += --no-builtin-rules
.DEFAULT_GOAL := help

# Without this, cmdstanr rebuilds the folder before it asks for C++.
CPPFLAGS_SUNDIALS = -fPIC

-include make/local

# A variable from the caller is text. One from a makefile may refer to others.
text_of = $(if $(filter command environment,$(origin $1)),$(value $1),$($1))
unexport $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))

settings := STANCFLAGS STAN_THREADS STAN_MPI STAN_NO_RANGE_CHECKS STAN_OPENCL OPENCL_PLATFORM_ID OPENCL_DEVICE_ID \
  USER_HEADER MAKEFILE_LIST
$(foreach name,$(settings),$(eval export STANPEDE_MAKE_$(name) := $$(call text_of,$(name))))
export STANPEDE_MAKE_FROM_FILES := $(foreach name,$(settings),$(if $(filter file override,$(origin $(name))),$(name)))

# make takes "name(1)" for a member of an archive.
export STANPEDE_MAKE_TARGET = $@$(if $%,($%))

queries := $(filter print-%,$(MAKECMDGOALS))
tools := bin/stanc bin/stansummary bin/diagnose
.PHONY: help build clean clean-all always $(queries)

help:
	@echo 'make PATH/model   builds PATH/model.stan, for stanpede to run'
	@echo 'make build        renews this folder'
	@echo 'Settings such as STAN_OPENCL=true go on the command line or in make/local.'

build $(tools):
	@make/engine build

clean clean-all always $(sort $(MAKEFILE_LIST) make/local): ;@:

$(queries): ;@:$(info $(@:print-%=%) = $(call text_of,$(@:print-%=%)))

%:: always
	@make/engine make
)make";

constexpr std::string_view kLocalSettings = R"(# Settings for every model that is built from here on.
# With none, stanpede picks the device. To name one, as `stanpede devices` numbers them:
#
# STAN_OPENCL=true
# OPENCL_PLATFORM_ID=0
# OPENCL_DEVICE_ID=0
)";

// The clients' tutorials and installers build this one.
constexpr std::string_view kExample = R"(data {
  int<lower=0> N;
  array[N] int<lower=0, upper=1> y;
}
parameters {
  real<lower=0, upper=1> theta;
}
model {
  y ~ bernoulli(theta);
}
)";
constexpr std::string_view kExampleData = "{\"N\": 10, \"y\": [0, 1, 0, 0, 0, 0, 0, 0, 0, 1]}\n";

bool is_our_folder(const std::string& folder) {
  const std::string makefile = join_path(folder, "makefile");
  return path_exists(makefile) && read_text_file(makefile).starts_with(kMakefileMark);
}

void refuse_foreign_folder(const std::string& folder) {
  if (is_our_folder(folder)) return;
  for (const char* name : {"makefile", "Makefile", "GNUmakefile", "bin/stanc", "bin/stansummary",
                           "bin/diagnose", "bin/stanpede"}) {
    if (!path_exists(join_path(folder, name))) continue;
    throw InputError(
        fmt::format("'{}' has a {} that `stanpede cmdstan` did not make. Name a new folder.", folder, name));
  }
}

void write_unless_there(const std::string& path, std::string_view text) {
  if (!path_exists(path)) publish_file(path, text, Runs::No);
}

}  // namespace

std::vector<std::string> engine_places(const std::string& folder) {
  return {own_engine(), join_path(absolute_path(folder), "bin/stanpede") + kProgramEnding};
}

bool variable_names_cmdstan() {
  const std::string folder = environment("CMDSTAN");
  return !folder.empty() && path_exists(join_path(folder, "makefile")) && !is_our_folder(folder);
}

void lay_out_folder(const std::string& folder) {
  refuse_foreign_folder(folder);
  const auto at = [&](const std::string& name) { return join_path(folder, name); };
  for (const char* name : {"bin", "make", "examples/bernoulli"}) make_folder(at(name));
  publish_file(at("makefile"),
               fmt::format("{}, which will write over any change. Settings go in make/local.\n"
                           "CMDSTAN_VERSION := {}.{}.0\n{}",
                           kMakefileMark, io::kStanMajor, io::kStanMinor, kMakefileRules),
               Runs::No);
  publish_engine(at("bin/stanpede") + kProgramEnding);
  const auto publish_tool = [&](const std::string& name, const std::string& tool) {
    publish_file(at(name) + kProgramEnding, tool_launcher({own_engine()}, tool), Runs::Yes);
  };
  publish_tool("make/engine", "");
  for (const std::string tool : {"stanc", "stansummary", "diagnose"}) publish_tool("bin/" + tool, tool);
  if (kIsWindows) {
    // Clients start make from this folder, where Windows looks before PATH.
    for (const char* name : {"make", "mingw32-make"}) publish_tool(name, "make-command");
  }
  write_unless_there(at("make/local"), kLocalSettings);
  write_unless_there(at("examples/bernoulli/bernoulli.stan"), kExample);
  write_unless_there(at("examples/bernoulli/bernoulli.data.json"), kExampleData);
}

}  // namespace stanpede::cmdstan
