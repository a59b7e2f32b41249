#include "fitting/run/loading.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cctype>
#include <set>

#include "model/distributed/rank_group.hpp"
#include "platform/files.hpp"
#include "platform/ranks.hpp"
#include "syntax/load.hpp"
#include "syntax/walk.hpp"

namespace stanpede::fitting {
namespace {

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

// Of the text of the program's files, and of the data that it declares.
uint64_t hash_of_inputs(const syntax::Program& program, const io::DataFile& data) {
  std::set<const SourceFile*> files;
  std::string text;
  syntax::for_each_statement(program, [&](const syntax::Stmt& statement) {
    if (statement.where.file && files.insert(statement.where.file.get()).second)
      text += statement.where.file->text;
  });
  for (const syntax::Stmt& statement : program.block(syntax::Block::Data)) {
    if (statement.declaration) text += data.fingerprint_of(statement.declaration->name);
  }
  return std::hash<std::string>()(text);
}

}  // namespace

std::shared_ptr<const syntax::Program> load_program(const SourceFile& source,
                                                    const std::vector<std::string>& include_paths,
                                                    const NoteTaker& note) {
  std::vector<std::string> notes;
  std::shared_ptr<const syntax::Program> program = syntax::load_program(source, notes, include_paths);
  if (model::is_follower()) notes.clear();
  for (const std::string& text : notes) note(text);
  return program;
}

std::unique_ptr<model::Model> load_model(std::shared_ptr<const syntax::Program> program, io::DataFile data,
                                         const model::ModelOptions& options) {
  if (options.over_ranks && ranks::count() > 1) model::match_inputs(hash_of_inputs(*program, data));
  if (options.over_ranks && model::is_follower())
    model::serve_leader(std::move(program), std::move(data), options);
  return std::make_unique<model::Model>(std::move(program), data, options);
}

std::function<void(std::string_view title, std::string_view text)> dump_into(const std::string& folder) {
  return
      [folder, count = std::make_shared<std::atomic<int>>()](std::string_view title, std::string_view text) {
        make_folder(folder);
        write_file(join_path(folder, dump_file_name(++*count, title)), text);
      };
}

}  // namespace stanpede::fitting
