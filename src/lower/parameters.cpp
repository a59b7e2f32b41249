#include "lower/parameters.hpp"

#include <algorithm>
#include <climits>

#include "lower/labels.hpp"
#include "support/errors.hpp"

namespace stanpede::lower {

using Sizes = std::vector<int64_t>;

// A constrained type. Its sizes are m and n, and for a vector both are its length.
struct Transform {
  std::string_view keyword;
  std::string_view stem;  // of the library's functions
  Sizes (*free_dims)(int64_t m, int64_t n);
  int size_arguments = 0;
};

namespace {

constexpr auto kSame = [](int64_t m, int64_t) { return Sizes{m}; };
constexpr auto kOneFewer = [](int64_t m, int64_t) { return Sizes{m - 1}; };
constexpr auto kStrictTriangle = [](int64_t m, int64_t) { return Sizes{m * (m - 1) / 2}; };
constexpr auto kTrapezoid = [](int64_t m, int64_t n) {
  return Sizes{m < n ? -1 : n * (n + 1) / 2 + (m - n) * n};
};

constexpr Transform kTransforms[] = {
    {"simplex", "simplex", kOneFewer},
    {"unit_vector", "unit_vector", kSame},
    {"ordered", "ordered", kSame},
    {"positive_ordered", "positive_ordered", kSame},
    {"sum_to_zero_vector", "sum_to_zero", kOneFewer},
    {"sum_to_zero_matrix", "sum_to_zero", [](int64_t m, int64_t n) { return Sizes{m - 1, n - 1}; }},
    {"row_stochastic_matrix", "stochastic_row", [](int64_t m, int64_t n) { return Sizes{m, n - 1}; }},
    {"column_stochastic_matrix", "stochastic_column", [](int64_t m, int64_t n) { return Sizes{m - 1, n}; }},
    {"cholesky_factor_corr", "cholesky_factor_corr", kStrictTriangle, 1},
    {"corr_matrix", "corr_matrix", kStrictTriangle, 1},
    {"cov_matrix", "cov_matrix", kTrapezoid, 1},
    {"cholesky_factor_cov", "cholesky_factor_cov", kTrapezoid, 2},
};

const Transform* transform_of(const syntax::SizedType& type) {
  const auto found = std::ranges::find(kTransforms, type.constraint, &Transform::keyword);
  return found == std::end(kTransforms) ? nullptr : found;
}

// Sizes multiply with a ceiling, above which a parameter is refused.
int64_t times(int64_t a, int64_t b) { return std::min(a * b, int64_t{INT_MAX}); }

std::vector<int> free_dims(const Part& part, const Transform* transform, const Constants& constants) {
  std::vector<int> dims = dims_of(part, constants);
  if (!transform) return dims;
  const Sizes free = transform->free_dims(dims[part.type.array_rank], dims.back());
  dims.resize(part.type.array_rank);
  for (const int64_t size : free) {
    if (size < 0) {
      throw InputError(part.declared->where, "The sizes of " + part.name + " are too small for a " +
                                                 part.declared->constraint + ".");
    }
    dims.push_back(times(size, 1));
  }
  return dims;
}

// Applies a function to each element of the first `rank` dims.
Value map_elements(Expander& expander, const ir::Values& dims, size_t rank, ir::Values indexes,
                   const std::function<Value(const ir::Values&)>& function) {
  if (indexes.size() == rank) return function(indexes);
  return expander.tabulate(dims[indexes.size()], [&](ir::Value* i) {
    ir::Values deeper = indexes;
    deeper.push_back(i);
    return map_elements(expander, dims, rank, std::move(deeper), function);
  });
}

// `direction` is the ending of the library function's name.
Value apply_bounds(Expander& expander, const syntax::SizedType& declared, Value value,
                   std::string_view direction) {
  Emitter& emitter = expander.emitter();
  const ir::Values dims = value.dims();
  std::vector<Bound> bounds;
  std::string name;
  if (declared.offset.present() || declared.multiplier.present()) {
    static const syntax::Expr kZero{.kind = syntax::ExprKind::Int};
    static const syntax::Expr kOne{.kind = syntax::ExprKind::Int, .int_value = 1};
    bounds.emplace_back(expander, declared.offset.present() ? declared.offset : kZero, dims);
    bounds.emplace_back(expander, declared.multiplier.present() ? declared.multiplier : kOne, dims);
    name = "offset_multiplier";
  } else {
    if (declared.lower.present()) bounds.emplace_back(expander, declared.lower, dims);
    if (declared.upper.present()) bounds.emplace_back(expander, declared.upper, dims);
    name = bounds.size() == 2         ? "lower_upper_bound"
           : declared.lower.present() ? "lower_bound"
                                      : "upper_bound";
  }
  if (bounds.empty()) return value;

  name += direction;
  for (Leaf& leaf : value.leaves) {
    const auto transformed = [&](const ir::Values& indexes) {
      std::vector<Value> args{as_element(scalar_value(leaf.at(emitter, indexes)), {}, indexes)};
      for (const Bound& bound : bounds) args.push_back(bound.at(indexes));
      return expander.call_library(name, std::move(args));
    };
    leaf = map_elements(expander, dims, dims.size(), {}, transformed).leaves.front();
  }
  return value;
}

Value apply_transform(Expander& expander, const Part& part, const Transform* transform, const Value& value,
                      std::string_view direction, const std::vector<int>& dims) {
  if (!transform) return apply_bounds(expander, *part.declared, value, direction);
  Emitter& emitter = expander.emitter();
  const int rank = part.type.array_rank;
  return map_elements(expander, value.dims(), rank, {}, [&](const ir::Values& indexes) {
    std::vector<Value> args{as_element(element(emitter, value, indexes), {}, indexes)};
    for (int k = 0; k < transform->size_arguments && direction != "_unconstrain"; ++k) {
      args.push_back(scalar_value(emitter.integer(dims[rank + k])));
    }
    return expander.call_library(std::string(transform->stem).append(direction), std::move(args));
  });
}

}  // namespace

Parameter::Parameter(const syntax::Declaration& declaration, const Constants& constants)
    : declaration_(declaration),
      constants_(constants),
      is_flat_(leaf_types(declaration.type.type).size() > 1) {
  for (Part& part : parts_of(declaration)) {
    const Transform* transform = transform_of(*part.declared);
    std::vector<int> dims = free_dims(part, transform, constants);
    Sizes strides(dims.size());
    fields_.push_back({std::move(part), transform, std::move(dims), 0, std::move(strides)});
  }
  size_t next = 0;
  size_ = lay_out(declaration.type, 0, 0, next);
}

// Gives the size of the type, whose first field is `next`. Stan reads an array with its last index running
// fastest, but an array of tuples or a matrix with its first.
int64_t Parameter::lay_out(const syntax::SizedType& type, size_t outer_rank, int64_t offset, size_t& next) {
  const size_t first = next;
  const size_t array_end = outer_rank + type.type.array_rank;
  int64_t size = 0;
  const auto add_dim = [&](size_t k) {
    for (size_t field = first; field < next; ++field) fields_[field].strides[k] = size;
    size = times(size, fields_[first].dims[k]);
  };
  if (type.members.empty()) {
    fields_[next++].offset = offset;
    size = leaf_types(type.type).size();
    for (size_t k = array_end; k < fields_[first].dims.size(); ++k) add_dim(k);
    for (size_t k = array_end; k-- > outer_rank;) add_dim(k);
  } else {
    for (const syntax::SizedType& member : type.members)
      size += lay_out(member, array_end, offset + size, next);
    for (size_t k = outer_rank; k < array_end; ++k) add_dim(k);
  }
  return size;
}

void Parameter::name_coordinates(std::vector<std::string>& names) const {
  const auto free_sizes = [&](const syntax::SizedType& type, std::vector<int> sizes) {
    const auto field = std::ranges::find(fields_, &type, [](const Field& f) { return f.part.declared; });
    if (field == fields_.end()) return sizes;
    return std::vector(field->dims.begin() + field->part.type.array_rank - type.type.array_rank,
                       field->dims.end());
  };
  visit_columns(
      declaration_, constants_, [&](const std::string& name, int) { names.push_back(name); }, free_sizes);
}

std::string Parameter::element_at(int64_t offset) const {
  if (declaration_.type.type.base == Base::Tuple) return declaration_.name;
  const Field& field = fields_.front();
  const size_t rank = field.transform ? field.part.type.array_rank : field.dims.size();
  std::string name = declaration_.name;
  for (size_t k = 0; k < rank; ++k)
    name += (k == 0 ? "[" : ",") + std::to_string(offset / field.strides[k] % field.dims[k] + 1);
  return rank == 0 ? name : name + "]";
}

ir::Values Parameter::input_dims(Emitter& emitter) const {
  if (is_flat_) return {emitter.integer(size_)};
  return position(emitter, fields_.front(), 0, emitter.integers(fields_.front().dims));
}

ir::Value* Parameter::add_input(Emitter& emitter) const {
  const ir::Values dims = input_dims(emitter);
  return emitter.parameter(ir::array_of(ir::Scalar::F64, dims.size()), dims);
}

ir::Values Parameter::position(Emitter& emitter, const Field& field, int leaf, ir::Values indexes) const {
  if (!is_flat_) {
    std::reverse(indexes.begin() + field.part.type.array_rank, indexes.end());
    return indexes;
  }
  ir::Value* offset = emitter.integer(field.offset + leaf);
  for (size_t k = 0; k < indexes.size(); ++k) {
    offset = emitter.add(offset, emitter.mul(indexes[k], emitter.integer(field.strides[k])));
  }
  return {offset};
}

Value Parameter::free_value(Emitter& emitter, const Field& field, ir::Value* input) const {
  Value value{field.part.type};
  const size_t own_rank = field.dims.size() - value.type.array_rank;
  if (field.transform) value.type.base = own_rank == 2 ? Base::Matrix : Base::Vector;
  const ir::Values dims = emitter.integers(field.dims);
  if (!is_flat_ && own_rank < 2) return {value.type, {Leaf(input, dims)}};
  for (size_t leaf = 0; leaf < leaf_types(value.type).size(); ++leaf) {
    value.leaves.push_back(
        Leaf::view(ir::Scalar::F64, dims, [=, this, &emitter, &field](const ir::Values& indexes) {
          return emitter.index(input, position(emitter, field, leaf, indexes));
        }));
  }
  return value;
}

void Parameter::define(Expander& expander, const std::vector<Value>& parts) const {
  expander.define(declaration_.name, {declaration_.type.type, tuple_of(parts).leaves, true});
}

void Parameter::constrain(Expander& expander, ir::Value* input, Jacobian jacobian) const {
  const Emitter::Blame here(expander.emitter(), {&declaration_.where, declaration_.name});
  std::vector<Value> parts;
  for (const Field& field : fields_) {
    parts.push_back(apply_transform(
        expander, field.part, field.transform, free_value(expander.emitter(), field, input),
        jacobian == Jacobian::Added ? "_jacobian" : "_constrain", dims_of(field.part, constants_)));
  }
  define(expander, parts);
}

ir::Value* Parameter::unconstrain(Expander& expander, ir::Value* input,
                                  const std::function<ir::Values(const Part&)>& values) const {
  Emitter& emitter = expander.emitter();
  const Emitter::Blame here(emitter, {&declaration_.where, declaration_.name});
  std::vector<Value> parts;
  for (const Field& field : fields_) {
    const auto apply = [&](const Value& value, std::string_view direction) {
      return apply_transform(expander, field.part, field.transform, value, direction,
                             dims_of(field.part, constants_));
    };
    const ir::Values given = values(field.part);
    if (given.empty()) {
      parts.push_back(apply(free_value(emitter, field, input), "_constrain"));
      continue;
    }
    const Value free =
        apply(parts.emplace_back(stored_value(emitter, field.part.type, given)), "_unconstrain");
    for (size_t leaf = 0; leaf < free.leaves.size(); ++leaf) {
      input = overwrite(
          emitter, input, emitter.integers(field.dims),
          [&](const ir::Values& indexes) { return free.leaves[leaf].at(emitter, indexes); },
          [&](const ir::Values& indexes) { return position(emitter, field, leaf, indexes); });
    }
  }
  define(expander, parts);
  return input;
}

}  // namespace stanpede::lower
