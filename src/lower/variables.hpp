// The variables of the program's blocks, as files hold them: their parts, sizes, columns and constraints.
#pragma once

#include <string>
#include <vector>

#include "lower/expander.hpp"
#include "lower/lowering.hpp"

namespace stanpede::lower {

using Declarations = std::vector<const syntax::Declaration*>;

Declarations declarations_of(const syntax::Program& program, syntax::Block block);

// The variable itself, or each member of a tuple that is not a tuple.
struct Part {
  std::string name;  // "x", or "x.2.1"
  const syntax::SizedType* declared;
  Type type;  // with the arrays around its tuples
  std::vector<const syntax::Expr*> sizes;
  size_t first_leaf;

  Value of(const Value& variable) const;
};

std::vector<Part> parts_of(const syntax::Declaration& declaration);

// These need the declaration's sizes to be among the constants.
std::vector<int> dims_of(const Part& part, const Constants& constants);
// The part's leaves, or none if the file may lack it and does.
std::vector<ir::TensorPtr> read_part(const Part& part, const Constants& constants, const Reader& reader);

// Gives other sizes for a type than the declared ones.
using Resize = std::function<std::vector<int>(const syntax::SizedType& type, std::vector<int> sizes)>;

// Visits a variable's columns in Stan CSV's order: the name and, unless resized, the position in its leaves,
// packed.
void visit_columns(const syntax::Declaration& declaration, const Constants& constants,
                   const std::function<void(const std::string& name, int position)>& visit,
                   const Resize& resize = {});

// The value of a bound, offset or multiplier at one element of the variable. A container fits its last dims.
class Bound {
 public:
  Bound(Expander& expander, const syntax::Expr& expr, const ir::Values& dims);
  Value at(const ir::Values& indexes) const;

 private:
  Emitter& emitter_;
  Value value_;
};

// Checks that a variable keeps its declared constraints.
void validate(Expander& expander, const syntax::Declaration& declaration);

}  // namespace stanpede::lower
