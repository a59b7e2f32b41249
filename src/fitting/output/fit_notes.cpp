#include "fitting/output/fit_notes.hpp"

#include <simdjson.h>

#include <algorithm>

#include "fitting/output/fit_folder.hpp"
#include "io/json_writer.hpp"
#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/safe_files.hpp"
#include "support/errors.hpp"
#include "syntax/parsed_program.hpp"

namespace stanpede::fitting {
namespace {

constexpr int64_t kFormatVersion = 1;

std::string notes_path(const std::string& folder) { return join_path(folder, std::string(kNotesFile)); }

Warning read_warning(simdjson::dom::element entry) {
  const auto text = [&](const char* key) { return std::string(entry[key].get_string().value()); };
  Warning warning{Trust::Unsound, text("finding"), text("meaning"), text("advice")};
  for (const Trust trust : {Trust::Sound, Trust::Rough}) {
    if (text("trust") == trust_name(trust)) warning.trust = trust;
  }
  return warning;
}

}  // namespace

void FitNotes::record_program(const SourceFile& source, const syntax::Includes& includes) {
  program = source.text;
  syntax::OlderSyntax unreported;
  const syntax::LexedProgram lexed = syntax::lex_program(source, includes, unreported);
  included.clear();
  for (const auto& file : std::span(lexed.files).subspan(1))
    included.push_back({std::string(name_part(file->name)), file->text});
}

std::shared_ptr<const syntax::Program> FitNotes::checked_program() const try {
  if (program.empty()) return nullptr;
  // Earlier releases did not record the included files. Those on the disk may be others, so a further
  // #include gets a text that is no Stan.
  std::vector<SourceFile> stored = included;
  stored.push_back({"", "@"});
  syntax::ParsedProgram parsed =
      syntax::parse_program({"", program}, {.includes = {.stored = std::move(stored)}});
  syntax::check_program(parsed);
  return parsed.tree;
} catch (const InputError&) {
  return nullptr;
}

std::string fit_notes_json(const FitNotes& notes) {
  return io::json_object([&](io::JsonWriter& json) {
    json.member("format", kFormatVersion);
    json.member("load_seconds", io::Rounded{notes.load_seconds});
    json.member("run_seconds", io::Rounded{notes.run_seconds});
    json.member("gradients", notes.gradients);
    write_warnings(json.key("warnings"), notes.warnings);
    json.member("program", notes.program);
    json.key("included").array(notes.included, [&](const SourceFile& file) {
      json.object([&] {
        json.member("name", file.name);
        json.member("text", file.text);
      });
    });
  });
}

FitNotes parse_fit_notes(const std::string& text, const std::string& name) {
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::element root = parser.parse(text);
    if (root["format"].get_int64().value() != kFormatVersion)
      throw InputError(name + ": only a later stanpede reads this file's format");
    FitNotes notes{std::string(root["program"].get_string().value()), root["load_seconds"].get_double(),
                   root["run_seconds"].get_double()};
    for (const simdjson::dom::element entry : root["warnings"].get_array())
      notes.warnings.push_back(read_warning(entry));
    if (root["included"].error() == simdjson::NO_SUCH_FIELD) return notes;
    for (const simdjson::dom::element file : root["included"].get_array()) {
      notes.included.push_back(
          {std::string(file["name"].get_string().value()), std::string(file["text"].get_string().value())});
    }
    return notes;
  } catch (const simdjson::simdjson_error&) {
    throw InputError(name + ": this file is damaged\nThe draws do not need it, so it may be removed.");
  }
}

void write_fit_notes(const std::string& folder, const FitNotes& notes) {
  replace_file(notes_path(folder), fit_notes_json(notes));
}

FitNotes read_fit_notes(const std::string& folder) {
  const std::string path = notes_path(folder);
  return path_exists(path) ? parse_fit_notes(read_text_file(path), path) : FitNotes();
}

FitNotes find_fit_notes(const std::vector<std::string>& paths) {
  if (paths.size() == 1 && is_folder(paths.front())) return read_fit_notes(paths.front());
  const std::string folder = folder_part(paths.front()) + ".";
  const auto is_its_chain = [&](const std::string& path) {
    return lies_in(path, folder) && FitFolder::names_chain(std::string(name_part(path)));
  };
  return std::ranges::all_of(paths, is_its_chain) ? read_fit_notes(folder) : FitNotes();
}

}  // namespace stanpede::fitting
