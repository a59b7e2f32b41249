#include "syntax/types.hpp"

#include <algorithm>

namespace stanpede::syntax {
namespace {

const char* name_of(Base base) {
  switch (base) {
    case Base::Void: return "void";
    case Base::Int: return "int";
    case Base::Real: return "real";
    case Base::Complex: return "complex";
    case Base::Vector: return "vector";
    case Base::RowVector: return "row_vector";
    case Base::Matrix: return "matrix";
    case Base::ComplexVector: return "complex_vector";
    case Base::ComplexRowVector: return "complex_row_vector";
    case Base::ComplexMatrix: return "complex_matrix";
    case Base::Tuple: return "tuple";
    case Base::String: return "string";
    case Base::Function: return "function";
    case Base::Any: break;
  }
  return "any";
}

}  // namespace

bool Type::operator==(const Type& other) const {
  return base == other.base && array_rank == other.array_rank && members == other.members;
}

int rank_of(Base base) {
  switch (complex_of(base)) {
    case Base::ComplexVector:
    case Base::ComplexRowVector: return 1;
    case Base::ComplexMatrix: return 2;
    default: return 0;
  }
}

Base scalar_of(Base base) {
  if (rank_of(base) == 0) return base;
  return base == complex_of(base) ? Base::Complex : Base::Real;
}

Base complex_of(Base base) {
  switch (base) {
    case Base::Int:
    case Base::Real: return Base::Complex;
    case Base::Vector: return Base::ComplexVector;
    case Base::RowVector: return Base::ComplexRowVector;
    case Base::Matrix: return Base::ComplexMatrix;
    default: return base;
  }
}

Type array_of(Type element, int rank) {
  element.array_rank += rank;
  return element;
}

Type element_of(Type array) {
  --array.array_rank;
  return array;
}

bool holds_only_ints(const Type& type) {
  if (type.base != Base::Tuple) return type.base == Base::Int;
  return std::all_of(type.members.begin(), type.members.end(), holds_only_ints);
}

bool holds_ints(const Type& type) {
  return type.base == Base::Int || std::any_of(type.members.begin(), type.members.end(), holds_ints);
}

int promotion_cost(const Type& from, const Type& to) {
  if (from.array_rank != to.array_rank || from.members.size() != to.members.size()) return kNoPromotion;
  int total = 0;
  for (size_t k = 0; k < from.members.size(); ++k) {
    const int cost = promotion_cost(from.members[k], to.members[k]);
    if (cost == kNoPromotion) return kNoPromotion;
    total += cost;
  }
  if (from.base == to.base) return total;
  if (from.base == Base::Int && to.base == Base::Real) return 1;
  if (complex_of(from.base) == to.base) return from.base == Base::Int ? 2 : 1;
  return kNoPromotion;
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (a.array_rank != b.array_rank || a.members.size() != b.members.size()) return std::nullopt;
  Type common = a;
  for (size_t k = 0; k < a.members.size(); ++k) {
    const std::optional<Type> member = common_type(a.members[k], b.members[k]);
    if (!member) return std::nullopt;
    common.members[k] = *member;
  }
  if (promotion_cost(b, common) != kNoPromotion) return common;
  if (promotion_cost(a, b) != kNoPromotion) return b;
  return std::nullopt;
}

std::string to_string(const Type& type) {
  std::string text = type.is_array() ? "array[" + std::string(type.array_rank - 1, ',') + "] " : "";
  text += name_of(type.base);
  for (const Type& member : type.members) {
    text += &member == &type.members.front() ? "(" : ", ";
    text += to_string(member);
  }
  return type.members.empty() ? text : text + ")";
}

}  // namespace stanpede::syntax
