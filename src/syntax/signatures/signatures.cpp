// Reads the shorthand of table.hpp. A name's forms are expanded only when they are asked for.
#include "syntax/signatures/signatures.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "support/errors.hpp"
#include "syntax/names.hpp"
#include "syntax/parse/keywords.hpp"
#include "syntax/signatures/table.hpp"

namespace stanpede::syntax {
namespace {

using Words = std::span<const std::string_view>;
using Forms = std::map<std::string, std::vector<std::string_view>, std::less<>>;

std::vector<std::string> with_suffixes(const std::vector<std::string_view>& words) {
  const auto suffixes =
      std::find_if(words.begin(), words.end(), [](auto word) { return word.starts_with('_'); });
  std::vector<std::string> names;
  for (const std::string_view stem : Words(words.begin(), suffixes)) {
    if (suffixes == words.end()) names.emplace_back(stem);
    for (const std::string_view suffix : Words(suffixes, words.end()))
      names.emplace_back(stem).append(suffix);
  }
  return names;
}

// Removes a line from the text, along with the lines that continue it.
std::string_view take_line(std::string_view& text) {
  size_t end = text.find('\n');
  while (text.substr(end).starts_with("\n    ")) end = text.find('\n', end + 1);
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end + 1);
  return line;
}

Forms index_table() {
  Forms forms;
  std::vector<std::string_view> heading;
  std::vector<std::string> names;
  for (std::string_view text = kSignatureTable; !text.empty();) {
    const std::string_view line = take_line(text);
    if (line.starts_with(' ')) {
      if (!heading.empty()) names = with_suffixes(std::exchange(heading, {}));
      for (const std::string& name : names) forms[name].push_back(line);
    } else if (!line.starts_with('#')) {
      for (const std::string_view word : split(line, " ")) heading.push_back(word);
    }
  }
  return forms;
}

const Forms& forms_by_name() {
  static const Forms forms = index_table();
  return forms;
}

std::string_view type_set(std::string_view name) {
  static const std::vector<std::string_view> words = split(kTypeSets, " =\n");
  for (size_t k = 0; k < words.size(); k += 2) {
    if (words[k] == name) return words[k + 1];
  }
  throw InternalError("the table of signatures has an unknown type");
}

bool remove_prefix(std::string_view& word, std::string_view prefix) {
  if (!word.starts_with(prefix)) return false;
  word.remove_prefix(prefix.size());
  return true;
}

Type made_complex(Type type) {
  if (type.base != Base::Int) type.base = complex_of(type.base);
  for (Type& member : type.members) member = made_complex(member);
  return type;
}

// Reads a form for one choice of T, of [*] and of real or complex.
struct Reading {
  Type variable;
  int any_rank = 0;
  bool complex = false;

  std::vector<Type> types(std::string_view choices) const {
    std::vector<Type> all;
    for (const std::string_view choice : split(choices, "|")) {
      const size_t brackets = std::min(choice.find('['), choice.size());
      const std::string_view arrays = choice.starts_with('<') ? "" : choice.substr(brackets);
      int rank = static_cast<int>(std::count(arrays.begin(), arrays.end(), '['));
      if (arrays.starts_with("[*]")) rank += any_rank - 1;
      for (const Type& type : elements(choice.substr(0, choice.size() - arrays.size()))) {
        all.push_back(array_of(complex ? made_complex(type) : type, rank));
      }
    }
    return all;
  }

  std::vector<Type> elements(std::string_view word) const {
    if (word == "T") return {variable};
    if (word == "complex:T") return {made_complex(variable)};
    if (word == "int:T") return {Type{Base::Int, rank_of(variable.base)}};
    if (const TypeKeyword* keyword = find_type_keyword(word)) return {Type{keyword->base}};
    if (word != "tuple" && !word.starts_with('<')) return types(type_set(word));
    Type tuple{Base::Tuple};
    if (word == "tuple") return {tuple};
    for (const std::string_view member : split(word, "<,>")) tuple.members.push_back(types(member).front());
    return {tuple};
  }

  // Removes one slot's words from the front.
  std::vector<Slot> slots(Words& words) const {
    std::string_view word = words.front();
    if (word == "(") {
      const auto close = std::find(words.begin(), words.end(), ")");
      Signature callback = signatures({words.begin() + 1, close}).front();
      words = {close + 1, words.end()};
      return {{{Base::Function}, false, std::make_shared<const Signature>(std::move(callback))}};
    }
    words = words.subspan(1);
    const bool data_only = remove_prefix(word, "!");
    std::vector<Slot> choices;
    for (Type& type : types(word)) choices.push_back({std::move(type), data_only});
    return choices;
  }

  std::vector<Signature> signatures(Words words) const {
    std::vector<Signature> all(1);
    while (words.front() != "->" && words.front() != "rest") {
      const std::vector<Slot> choices = slots(words);
      for (const Signature& start : std::exchange(all, {})) {
        for (const Slot& slot : choices) all.emplace_back(start).slots.push_back(slot);
      }
    }
    const Type result = types(words.back()).front();
    for (Signature& signature : all) {
      const bool scalars = std::all_of(signature.slots.begin(), signature.slots.end(),
                                       [](const Slot& slot) { return slot.type.is_scalar(); });
      signature.result = words.back().ends_with("[?]") && scalars ? element_of(result) : result;
      signature.variadic = words.front() == "rest";
    }
    return all;
  }
};

void expand(std::string_view form, int max_array_rank, std::vector<Signature>& out) {
  std::vector<std::string_view> words = split(form, " \n");
  const int versions = form.ends_with(" or complex") ? 2 : 1;
  if (versions == 2) words.resize(words.size() - 2);
  const auto binding = std::find(words.begin(), words.end(), "for");
  const std::vector<Type> variables =
      binding == words.end() ? std::vector<Type>(1) : Reading().types(words.back());
  const int ranks = form.find("[*]") == std::string_view::npos ? 0 : max_array_rank;
  for (int version = 0; version < versions; ++version) {
    for (int rank = 0; rank <= ranks; ++rank) {
      for (const Type& variable : variables) {
        const Reading reading{variable, rank, version == 1};
        for (Signature& signature : reading.signatures({words.begin(), binding}))
          out.push_back(std::move(signature));
      }
    }
  }
}

bool precedes(const Slot& a, const Slot& b) {
  return std::tie(a.type.array_rank, a.type.base, a.data_only) <
         std::tie(b.type.array_rank, b.type.base, b.data_only);
}

bool takes_simpler_types(const Signature& a, const Signature& b) {
  return std::lexicographical_compare(a.slots.begin(), a.slots.end(), b.slots.begin(), b.slots.end(),
                                      precedes);
}

}  // namespace

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const auto& [name, forms] : forms_by_name()) names.push_back(name);
  return names;
}

bool is_builtin(std::string_view name) { return forms_by_name().contains(name); }

std::vector<Signature> builtin_signatures(std::string_view name, int max_array_rank) {
  std::vector<Signature> all;
  const auto found = forms_by_name().find(name);
  if (found == forms_by_name().end()) return all;
  for (const std::string_view form : found->second) expand(form, max_array_rank, all);
  // Forms overlap, mostly where [*] stands for no array.
  std::sort(all.begin(), all.end(), takes_simpler_types);
  const auto repeats = [](const Signature& a, const Signature& b) { return !takes_simpler_types(a, b); };
  all.erase(std::unique(all.begin(), all.end(), repeats), all.end());
  return all;
}

std::string to_string(std::string_view name, const Signature& signature) {
  std::vector<std::string> slots;
  for (const Slot& slot : signature.slots) {
    slots.push_back((slot.data_only ? "data " : "") + to_string(slot.type));
  }
  if (signature.variadic) slots.emplace_back("...");
  return to_string(signature.result) + " " + std::string(name) + "(" + listed(slots, ", ") + ")";
}

}  // namespace stanpede::syntax
