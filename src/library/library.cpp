#include "library/library.hpp"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <unordered_map>

#include "library/embedded.hpp"
#include "syntax/load.hpp"

namespace stanpede::library {
namespace {

struct Definition {
  std::shared_ptr<const SourceFile> file;
  size_t offset;
  int line;
};

struct Entry {
  std::vector<Definition> definitions;
  std::vector<syntax::Function> parsed;
};

using Index = std::unordered_map<std::string_view, Entry>;

// The name that a line defines, if it starts a definition. Brackets before the name belong to a tuple type.
std::string_view defined_name(std::string_view line) {
  if (line.empty() || !std::isalpha(static_cast<unsigned char>(line.front()))) return {};
  for (size_t open = line.find('('); open != line.npos; open = line.find('(', open + 1)) {
    const size_t start = line.find_last_of(" (", open - 1) + 1;
    const std::string_view word = line.substr(start, open - start);
    if (word != "tuple") return word;
  }
  return {};
}

void add_definitions(Index& index, const std::shared_ptr<const SourceFile>& file) {
  const std::string_view text = file->text;
  int line = 1;
  for (size_t offset = 0; offset < text.size(); ++line) {
    const size_t end = std::min(text.find('\n', offset), text.size());
    const std::string_view name = defined_name(text.substr(offset, end - offset));
    if (!name.empty()) index[name].definitions.push_back({file, offset, line});
    offset = end + 1;
  }
}

Index& index() {
  static Index index = [] {
    Index entries;
    for (const EmbeddedFile& file : std::span(kFiles, kFileCount)) {
      add_definitions(entries, std::make_shared<SourceFile>(SourceFile{file.name, file.text}));
    }
    return entries;
  }();
  return index;
}

}  // namespace

std::span<const syntax::Function> overloads(std::string_view name) {
  const auto found = index().find(name);
  if (found == index().end()) return {};
  Entry& entry = found->second;

  static std::mutex parsing;
  const std::lock_guard lock(parsing);
  while (entry.parsed.size() < entry.definitions.size()) {
    const Definition& next = entry.definitions[entry.parsed.size()];
    entry.parsed.push_back(syntax::parse_library_function(next.file, next.offset, next.line));
  }
  return entry.parsed;
}

std::vector<std::string_view> names() {
  std::vector<std::string_view> all;
  for (const auto& [name, entry] : index()) all.push_back(name);
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace stanpede::library
