#include "lower/variables.hpp"

#include <fmt/core.h>

#include "lower/labels.hpp"

namespace stanpede::lower {

using syntax::Expr;
using syntax::SizedType;

namespace {

void append_parts(Part part, std::vector<Part>& parts) {
  const SizedType& declared = *part.declared;
  for (const Expr& size : declared.sizes) part.sizes.push_back(&size);
  if (declared.members.empty()) return parts.push_back(std::move(part));
  for (size_t k = 0; k < declared.members.size(); ++k) {
    append_parts({fmt::format("{}.{}", part.name, k + 1), &declared.members[k],
                  syntax::array_of(declared.members[k].type, part.type.array_rank), part.sizes,
                  part.first_leaf + first_leaf(declared.type, k)},
                 parts);
  }
}

std::string size_text(const Expr& size, const Constants& constants) {
  return size.kind == syntax::ExprKind::Variable ? size.name : std::to_string(constants.sizes.at(&size));
}

// "array[N] vector[3]"
std::string declared_text(const Part& part, const Constants& constants) {
  const auto sizes = [&](size_t first, size_t end) {
    std::string text;
    for (size_t k = first; k < end; ++k)
      text += (k == first ? "[" : ", ") + size_text(*part.sizes[k], constants);
    return text.empty() ? text : text + "]";
  };
  const size_t arrays = part.type.array_rank;
  const std::string base = to_string(Type{part.type.base}) + sizes(arrays, part.sizes.size());
  return arrays == 0 ? base : "array" + sizes(0, arrays) + " " + base;
}

// From pairs of numbers, the first or the second of each.
ir::TensorPtr complex_part(const ir::Tensor& pairs, int which) {
  auto part = std::make_shared<ir::Tensor>(ir::Tensor{.dims = {pairs.dims.begin(), pairs.dims.end() - 1}});
  for (size_t k = which; k < pairs.reals.size(); k += 2) part->reals.push_back(pairs.reals[k]);
  return part;
}

class ColumnWalk {
 public:
  ColumnWalk(const syntax::Declaration& declaration, const Constants& constants,
             const std::function<void(const std::string&, int)>& visit, const Resize& resize)
      : constants_(constants), visit_(visit), resize_(resize), name_(declaration.name) {
    for (const Part& part : parts_of(declaration)) {
      int size = 1;
      for (const int dim : dims_of(part, constants)) size *= dim;
      for (size_t k = 0; k < leaf_types(part.type).size(); ++k) starts_.push_back(starts_.back() + size);
    }
  }

  // `outer` is the row-major position within the arrays around this type. The first index runs fastest.
  void walk(const SizedType& type, size_t leaf, int outer) {
    std::vector<int> dims;
    for (const Expr& size : type.sizes) dims.push_back(constants_.sizes.at(&size));
    if (resize_) dims = resize_(type, std::move(dims));
    int count = 1;
    for (const int dim : dims) count *= dim;
    const size_t stem = name_.size();
    for (int column = 0; column < count; ++column) {
      int position = outer;
      int rest = column;
      for (const int dim : dims) {
        position = position * dim + rest % dim;
        name_.append(".").append(std::to_string(rest % dim + 1));
        rest /= dim;
      }
      visit_element(type, leaf, position);
      name_.resize(stem);
    }
  }

 private:
  void visit_element(const SizedType& type, size_t leaf, int position) {
    const size_t stem = name_.size();
    for (size_t k = 0; k < type.members.size(); ++k) {
      name_.append(":").append(std::to_string(k + 1));
      walk(type.members[k], leaf + first_leaf(type.type, k), position);
      name_.resize(stem);
    }
    if (syntax::scalar_of(type.type.base) == Base::Complex) {
      visit_(name_ + ".real", starts_[leaf] + position);
      visit_(name_ + ".imag", starts_[leaf + 1] + position);
    } else if (type.members.empty()) {
      visit_(name_, starts_[leaf] + position);
    }
  }

  const Constants& constants_;
  const std::function<void(const std::string&, int)>& visit_;
  const Resize& resize_;
  std::string name_;
  std::vector<int> starts_{0};  // of each leaf
};

enum class End : uint8_t { Lower, Upper };

void check_bound(Expander& expander, const Part& part, const Value& value, const Expr& expr, End end) {
  if (!expr.present()) return;
  const bool is_lower = end == End::Lower;
  Emitter& emitter = expander.emitter();
  const Bound bound(expander, expr, value.dims());
  emitter.for_each(value.dims(), [&](const ir::Values& indexes) {
    ir::Value* x = value.leaves.front().at(emitter, indexes);
    ir::Value* limit = scalar_of(emitter, bound.at(indexes));
    if (x->type != limit->type) {
      x = emitter.as_real(x);
      limit = emitter.as_real(limit);
    }
    Message message;
    append_position(emitter, message.append(part.name), indexes);
    message.append(" is ", x, ", but must be ", is_lower ? "greater" : "less", " than or equal to ", limit);
    emitter.require(ir::Site::Kind::Reject, is_lower ? emitter.le(limit, x) : emitter.le(x, limit), message);
  });
}

}  // namespace

Declarations declarations_of(const syntax::Program& program, syntax::Block block) {
  Declarations declarations;
  for (const syntax::Stmt& stmt : program.block(block)) {
    if (stmt.declaration) declarations.push_back(stmt.declaration.get());
  }
  return declarations;
}

Value Part::of(const Value& variable) const {
  const auto first = variable.leaves.begin() + first_leaf;
  return {type, {first, first + leaf_types(type).size()}};
}

std::vector<Part> parts_of(const syntax::Declaration& declaration) {
  std::vector<Part> parts;
  append_parts({declaration.name, &declaration.type, declaration.type.type, {}, 0}, parts);
  return parts;
}

std::vector<int> dims_of(const Part& part, const Constants& constants) {
  std::vector<int> dims;
  for (const Expr* size : part.sizes) dims.push_back(constants.sizes.at(size));
  return dims;
}

std::vector<ir::TensorPtr> read_part(const Part& part, const Constants& constants, const Reader& reader) {
  const std::vector<ir::Type> types = leaf_types(part.type);
  const bool is_complex = types.size() == 2;
  Request request{part.name, types.front().scalar, dims_of(part, constants), declared_text(part, constants),
                  part.declared->where};
  if (is_complex) request.dims.push_back(2);
  const ir::TensorPtr tensor = reader(request);
  if (!tensor) return {};
  if (is_complex) return {complex_part(*tensor, 0), complex_part(*tensor, 1)};
  return {tensor};
}

void visit_columns(const syntax::Declaration& declaration, const Constants& constants,
                   const std::function<void(const std::string&, int)>& visit, const Resize& resize) {
  ColumnWalk(declaration, constants, visit, resize).walk(declaration.type, 0, 0);
}

Bound::Bound(Expander& expander, const Expr& expr, const ir::Values& dims)
    : emitter_(expander.emitter()), value_(expander.evaluate(expr)) {
  const ir::Values& own = value_.dims();
  if (own.size() > dims.size()) emitter_.fault("a bound has more dims than its variable");
  const Emitter::Blame here(emitter_, {&expr.where});
  for (size_t k = 0; k < own.size(); ++k) {
    ir::Value* wanted = dims[dims.size() - own.size() + k];
    emitter_.guard(emitter_.eq(own[k], wanted), "this has size ", own[k], ", but its variable has size ",
                   wanted);
  }
}

Value Bound::at(const ir::Values& indexes) const {
  return element(emitter_, value_, {indexes.end() - value_.dims().size(), indexes.end()});
}

void validate(Expander& expander, const syntax::Declaration& declaration) {
  const Emitter::Blame here(expander.emitter(), {&declaration.where});
  for (const Part& part : parts_of(declaration)) {
    const SizedType& declared = *part.declared;
    if (!declared.lower.present() && !declared.upper.present() && declared.constraint.empty()) continue;
    const Value value = part.of(expander.variable(declaration.name));
    check_bound(expander, part, value, declared.lower, End::Lower);
    check_bound(expander, part, value, declared.upper, End::Upper);
    if (declared.constraint.empty()) continue;
    const Emitter::Blame type(expander.emitter(), {&declaration.where, declared.constraint});
    expander.call_library("check_" + declared.constraint, {string_value(part.name), value});
  }
}

}  // namespace stanpede::lower
