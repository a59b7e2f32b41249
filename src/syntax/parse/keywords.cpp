#include "syntax/parse/keywords.hpp"

#include <algorithm>
#include <iterator>

namespace stanpede::syntax {
namespace {

constexpr TypeKeyword kTypes[] = {
    {"int", Base::Int, 0, 0, false},
    {"real", Base::Real, 0, 0, false},
    {"complex", Base::Complex, 0, 0, false},
    {"vector", Base::Vector, 1, 1, false},
    {"row_vector", Base::RowVector, 1, 1, false},
    {"matrix", Base::Matrix, 2, 2, false},
    {"complex_vector", Base::ComplexVector, 1, 1, false},
    {"complex_row_vector", Base::ComplexRowVector, 1, 1, false},
    {"complex_matrix", Base::ComplexMatrix, 2, 2, false},
    {"ordered", Base::Vector, 1, 1, true},
    {"positive_ordered", Base::Vector, 1, 1, true},
    {"simplex", Base::Vector, 1, 1, true},
    {"unit_vector", Base::Vector, 1, 1, true},
    {"sum_to_zero_vector", Base::Vector, 1, 1, true},
    {"cholesky_factor_corr", Base::Matrix, 1, 1, true},
    {"cholesky_factor_cov", Base::Matrix, 1, 2, true},
    {"corr_matrix", Base::Matrix, 1, 1, true},
    {"cov_matrix", Base::Matrix, 1, 1, true},
    {"sum_to_zero_matrix", Base::Matrix, 2, 2, true},
    {"column_stochastic_matrix", Base::Matrix, 2, 2, true},
    {"row_stochastic_matrix", Base::Matrix, 2, 2, true},
};

// clang-format off
constexpr std::string_view kReserved[] = {
    "functions", "data", "transformed", "parameters", "model", "generated", "quantities",
    "if", "else", "while", "for", "in", "break", "continue", "return", "void", "target", "print", "reject",
    // Stan keeps these for future use.
    "repeat", "until", "then", "true", "false", "typedef", "struct", "var", "export", "extern", "static", "auto"};

constexpr std::string_view kNewer[] = {
    "lower", "upper", "offset", "multiplier", "array", "tuple", "profile", "jacobian", "fatal_error",
    "complex", "complex_vector", "complex_row_vector", "complex_matrix",
    "sum_to_zero_vector", "sum_to_zero_matrix", "column_stochastic_matrix", "row_stochastic_matrix"};
// clang-format on

}  // namespace

const TypeKeyword* find_type_keyword(std::string_view word) {
  for (const TypeKeyword& keyword : kTypes) {
    if (keyword.word == word) return &keyword;
  }
  return nullptr;
}

std::vector<std::string> type_words() {
  std::vector<std::string> words = {"array", "tuple"};
  for (const TypeKeyword& keyword : kTypes) words.emplace_back(keyword.word);
  return words;
}

bool is_reserved(std::string_view word) {
  if (find_type_keyword(word)) return !is_newer_keyword(word);
  return std::find(std::begin(kReserved), std::end(kReserved), word) != std::end(kReserved);
}

bool is_newer_keyword(std::string_view word) {
  return std::find(std::begin(kNewer), std::end(kNewer), word) != std::end(kNewer);
}

}  // namespace stanpede::syntax
