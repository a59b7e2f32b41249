#include "cli/loading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cctype>

#include "cli/messages.hpp"
#include "io/data_file.hpp"
#include "model/team.hpp"
#include "support/files.hpp"
#include "support/terminal.hpp"
#include "syntax/load.hpp"

namespace stanpede::cli {
namespace {

std::shared_ptr<const syntax::Program> load_program(const std::string& path) {
  std::vector<std::string> notes;
  std::shared_ptr<const syntax::Program> program = syntax::load_program(path, notes);
  if (model::is_follower()) notes.clear();
  for (const std::string& text : notes) note(text);
  return program;
}

// "007-density-fuse.txt" for "density: fuse". A title with an extension keeps it.
std::string dump_file_name(int number, std::string_view title) {
  std::string name = fmt::format("{:03}-", number);
  for (const char c : title) {
    if (std::isalnum(static_cast<unsigned char>(c)) || c == '.' || c == '_') {
      name += c;
    } else if (name.back() != '-') {
      name += '-';
    }
  }
  return title.find('.') == std::string_view::npos ? name + ".txt" : name;
}

}  // namespace

void check(const std::string& program) { load_program(program); }

model::ModelOptions model_options(const ModelArguments& arguments, int chains) {
  model::ModelOptions options{.device = arguments.device,
                              .split = arguments.split == "rows" ? model::Split::Rows : model::Split::Chains,
                              .device_memory = arguments.device_memory,
                              .over_ranks = true,
                              .chains = chains,
                              .cores = arguments.threads,
                              .output = write_error};
  if (!arguments.dump.empty()) {
    options.dump = [folder = arguments.dump, count = std::make_shared<std::atomic<int>>()](
                       std::string_view title, std::string_view text) {
      make_folder(folder);
      write_file(join_path(folder, dump_file_name(++*count, title)), text);
    };
  }
  return options;
}

std::unique_ptr<model::Model> load_model(const ModelArguments& arguments,
                                         const model::ModelOptions& options) {
  std::shared_ptr<const syntax::Program> program = load_program(arguments.program);
  io::DataFile data = arguments.data.empty() ? io::DataFile() : io::DataFile::load(arguments.data);
  if (model::is_follower()) model::serve_leader(std::move(program), std::move(data), options);
  return std::make_unique<model::Model>(std::move(program), data, options);
}

}  // namespace stanpede::cli
