#include "runtime/routines/blas.hpp"
#include "runtime/routines/catalog.hpp"

namespace stanpede::runtime::routines {
namespace {

// Up to this inner size, a product costs no more than writing its result.
constexpr int kThin = 4;

Shapes product_shape(Builder& builder, const Values& operands) {
  return {{Scalar::F64, {builder.dim(operands[0], 0), builder.dim(operands[1], 1)}}};
}

void run_product(Operands operands, Operands results) {
  Dense a = dense(operands[0]), b = dense(operands[1]), c = dense(results[0]);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, c.rows, c.columns, a.columns, 1, a.elements,
              a.stride, b.elements, b.stride, 0, c.elements, c.stride);
}

Values pull_back_product(Builder& builder, const Values& operands, const Values&, const Values& cotangents,
                         const std::vector<bool>& wanted) {
  Value* seed = cotangents[0];
  if (!seed) return {nullptr, nullptr};
  return {wanted[0] ? product(builder, seed, transposed(builder, operands[1])) : nullptr,
          wanted[1] ? product(builder, transposed(builder, operands[0]), seed) : nullptr};
}

Values push_forward_product(Builder& builder, const Values& operands, const Values&, const Values& tangents) {
  Value* by_left = product(builder, tangents[0], operands[1]);
  return {plus(builder, by_left, product(builder, operands[0], tangents[1]))};
}

Shapes gram_shape(Builder& builder, const Values& operands) {
  Value* n = builder.dim(operands[0], 0);
  return {{Scalar::F64, {n, n}}};
}

void run_gram(Operands operands, Operands results) {
  Dense a = dense(operands[0]), c = dense(results[0]);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, a.rows, a.columns, 1, a.elements, a.stride, 0,
              c.elements, c.stride);
  mirror_lower_triangle(c);
}

Values pull_back_gram(Builder& builder, const Values& operands, const Values&, const Values& cotangents,
                      const std::vector<bool>&) {
  Value* seed = cotangents[0];
  if (!seed) return {nullptr};
  return {product(builder, both_ways(builder, seed), operands[0])};
}

Values push_forward_gram(Builder& builder, const Values& operands, const Values&, const Values& tangents) {
  return {both_ways(builder, product(builder, tangents[0], transposed(builder, operands[0])))};
}

}  // namespace

const Routine kProduct{"product",   RoutineKind::Product, product_shape,
                       run_product, pull_back_product,    push_forward_product};
const Routine kGram{"gram", RoutineKind::Gram, gram_shape, run_gram, pull_back_gram, push_forward_gram};

Value* transposed(Builder& builder, Value* matrix) {
  return builder.tabulate({builder.dim(matrix, 1), builder.dim(matrix, 0)},
                          [&](const Values& at) { return builder.index(matrix, {at[1], at[0]}); });
}

Value* negated(Builder& builder, Value* matrix) {
  return builder.tabulate(builder.dims(matrix),
                          [&](const Values& at) { return builder.neg(builder.index(matrix, at)); });
}

Value* lower_triangle(Builder& builder, Value* matrix) {
  return builder.tabulate(builder.dims(matrix), [&](const Values& at) {
    return builder.select(builder.le(at[1], at[0]), builder.index(matrix, at), builder.real(0));
  });
}

Value* plus(Builder& builder, Value* left, Value* right) {
  if (!left || !right) return left ? left : right;
  return builder.tabulate(builder.dims(left), [&](const Values& at) {
    return builder.add(builder.index(left, at), builder.index(right, at));
  });
}

Value* both_ways(Builder& builder, Value* matrix) {
  return builder.tabulate(builder.dims(matrix), [&](const Values& at) {
    return builder.add(builder.index(matrix, at), builder.index(matrix, {at[1], at[0]}));
  });
}

Value* product(Builder& builder, Value* left, Value* right) {
  if (!left || !right) return nullptr;
  Value* inner = builder.dim(left, 1);
  if (inner->as_int().value_or(kThin + 1) > kThin) return builder.routine(kProduct, {left, right})[0];
  return builder.tabulate({builder.dim(left, 0), builder.dim(right, 1)}, [&](const Values& at) {
    Value* total = builder.real(0);
    for (int k = 0; k < *inner->as_int(); ++k) {
      Value* between = builder.integer(k);
      Value* term =
          builder.mul(builder.index(left, {at[0], between}), builder.index(right, {between, at[1]}));
      total = k == 0 ? term : builder.add(total, term);
    }
    return total;
  });
}

}  // namespace stanpede::runtime::routines
