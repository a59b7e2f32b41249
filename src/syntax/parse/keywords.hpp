// Stan's reserved words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "syntax/types.hpp"

namespace stanpede::syntax {

struct TypeKeyword {
  std::string_view word;
  Base base;
  // How many sizes a declaration gives. A matrix with one size is square.
  int least_sizes;
  int most_sizes;
  bool constrained;
};

// Null unless the word names a scalar, vector or matrix type.
const TypeKeyword* find_type_keyword(std::string_view word);
// Every word that a type can start with.
std::vector<std::string> type_words();

// A word that has never been a valid name.
bool is_reserved(std::string_view word);
// A keyword that older programs use as a name, such as `offset`.
bool is_newer_keyword(std::string_view word);

}  // namespace stanpede::syntax
