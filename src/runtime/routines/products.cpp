#include "runtime/routines/products.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <type_traits>

#include "runtime/routines/blas.hpp"
#include "runtime/routines/catalog.hpp"

namespace stanpede::runtime::routines {
namespace {

// Up to this inner size, a product costs no more than writing its result.
constexpr int kThin = 4;
// The same where the right operand is read along its rows, and the result is likely to be read just once.
constexpr int kThinAlongRows = 16;

// Each part packs one operand, or writes the result, afresh. That costs little beside a part this long.
constexpr int kShortestPart = 256;
constexpr double kLeastWorkOfPart = 5e5;  // multiplications
constexpr double kMostParts = 16;
constexpr int kPartsAlignment = 16;

template <Transposes how>
Shapes product_shape(Builder& b, const Values& operands) {
  return {{operands[0]->type.scalar,
           {b.dim(operands[0], how.left ? 1 : 0), b.dim(operands[1], how.right ? 0 : 1)}}};
}

template <Transposes how>
void run_product(Operands operands, Operands results) {
  multiply(how, operands, results, [](int count, const std::function<void(int)>& task) {
    for (int part = 0; part < count; ++part) task(part);
  });
}

Value* product_fused_up_to(int thin, Builder& builder, Value* left, Value* right) {
  Value* inner = builder.dim(left, 1);
  if (inner->as_int().value_or(thin + 1) > thin) return builder.routine(kProduct, {left, right})[0];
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

Value* turned_if(bool is_turned, Builder& b, Value* matrix) {
  return is_turned && matrix ? transposed(b, matrix) : matrix;
}

// Each cotangent is made in its operand's own layout. The transposes are folded into the products later.
template <Transposes how>
Values pull_back_product(Builder& b, const Values& operands, const Values&, const Values& cotangents,
                         const std::vector<bool>& wanted) {
  Value* seed = cotangents[0];
  Values gains(2);
  if (seed && wanted[0]) {
    Value* other = turned_if(how.left == how.right, b, operands[1]);
    gains[0] = how.left ? product(b, other, transposed(b, seed))
                        : product_fused_up_to(how.right ? kThinAlongRows : kThin, b, seed, other);
  }
  if (seed && wanted[1]) {
    Value* other = turned_if(how.left == how.right, b, operands[0]);
    gains[1] = how.right ? product(b, transposed(b, seed), other) : product(b, other, seed);
  }
  return gains;
}

template <Transposes how>
Values push_forward_product(Builder& b, const Values& operands, const Values&, const Values& tangents) {
  const auto times = [&](Value* left, Value* right) {
    Value* turned = turned_if(how.left, b, left);
    return product(b, turned, turned_if(how.right, b, right));
  };
  Value* by_left = times(tangents[0], operands[1]);
  return {plus(b, by_left, times(operands[0], tangents[1]))};
}

template <Transposes how>
constexpr Routine product_named(const char* name) {
  return {name,
          RoutineKind::Product,
          product_shape<how>,
          run_product<how>,
          pull_back_product<how>,
          push_forward_product<how>};
}

const Routine kProductLeftTransposed = product_named<Transposes{true, false}>("product_left_transposed");
const Routine kProductRightTransposed = product_named<Transposes{false, true}>("product_right_transposed");
const Routine kProductBothTransposed = product_named<Transposes{true, true}>("product_both_transposed");

// C = A B over a range of each of the three sizes: the rows of C, its columns, and the inner one.
struct Ranges {
  std::array<int, 3> first;
  std::array<int, 3> count;
};

template <typename Real>
void multiply_part(Transposes how, Operands operands, const Ranges& part, Real* c, int columns) {
  const auto [i, j, k] = part.first;
  const auto [m, n, inner] = part.count;
  // BLAS refuses a stride of 0, even for an empty matrix.
  const auto stride = [](int length) { return std::max(length, 1); };
  const auto start = [](const Operand& m, ptrdiff_t row, int column) {
    return static_cast<const Real*>(m.elements) + (row * m.dims[1]) + column;
  };
  const Operand& a = operands[0];
  const Operand& b = operands[1];
  const auto call = [&](auto gemm) {
    gemm(CblasRowMajor, how.left ? CblasTrans : CblasNoTrans, how.right ? CblasTrans : CblasNoTrans, m, n,
         inner, 1, how.left ? start(a, k, i) : start(a, i, k), stride(a.dims[1]),
         how.right ? start(b, j, k) : start(b, k, j), stride(b.dims[1]), 0, c + (ptrdiff_t{i} * columns) + j,
         stride(columns));
  };
  if constexpr (std::is_same_v<Real, float>) {
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
}

// The longest of the three sizes is cut. If that is the inner one, the parts are summed in order.
template <typename Real>
void multiply_in_parts(Transposes how, Operands operands, const Operand& result, const RunParts& run_parts) {
  auto* const c = static_cast<Real*>(result.elements);
  const int columns = result.dims[1];
  const size_t size = static_cast<size_t>(result.dims[0]) * columns;
  const Ranges whole{{}, {result.dims[0], columns, operands[0].dims[how.left ? 0 : 1]}};
  const auto axis = std::ranges::max_element(whole.count) - whole.count.begin();
  const int longest = whole.count[axis];
  const double work = 1.0 * whole.count[0] * whole.count[1] * whole.count[2];
  const int parts = static_cast<int>(
      std::min<double>({kMostParts, 1.0 * longest / kShortestPart, work / kLeastWorkOfPart}));
  if (parts < 2) return multiply_part(how, operands, whole, c, columns);

  const int length = (((longest - 1) / parts / kPartsAlignment) + 1) * kPartsAlignment;
  const int count = ((longest - 1) / length) + 1;
  const bool is_summed = axis == 2;
  const auto sums = std::make_unique_for_overwrite<Real[]>(is_summed ? (count - 1) * size : 0);
  run_parts(count, [&](int k) {
    Ranges part = whole;
    part.first[axis] = k * length;
    part.count[axis] = std::min(length, longest - (k * length));
    multiply_part(how, operands, part, is_summed && k > 0 ? &sums[(k - 1) * size] : c, columns);
  });
  for (int k = 1; is_summed && k < count; ++k)
    std::transform(c, c + size, &sums[(k - 1) * size], c, std::plus());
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

const Routine kProduct = product_named<Transposes{}>("product");
const Routine kGram{"gram", RoutineKind::Gram, gram_shape, run_gram, pull_back_gram, push_forward_gram};

const Routine& product_routine(Transposes how) {
  if (how.left) return how.right ? kProductBothTransposed : kProductLeftTransposed;
  return how.right ? kProductRightTransposed : kProduct;
}

Transposes transposes_of(const Routine& product) {
  const bool both = &product == &kProductBothTransposed;
  return {both || &product == &kProductLeftTransposed, both || &product == &kProductRightTransposed};
}

void multiply(Transposes how, Operands operands, Operands results, const RunParts& run_parts) {
  const auto in_parts =
      results[0].scalar == Scalar::F32 ? multiply_in_parts<float> : multiply_in_parts<double>;
  in_parts(how, operands, results[0], run_parts);
}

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
  return product_fused_up_to(kThin, builder, left, right);
}

}  // namespace stanpede::runtime::routines
