#include "targets/gpu/codegen/private_sums.hpp"

#include <algorithm>

#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/views.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Scalar;

// Of one float32 sum. A lone number may be the log density, whose errors cost far more than the gradient's.
constexpr double kMostTermsOfNumber = 512;
constexpr double kMostTermsOfElement = 1 << 16;

void for_each_addition(const ir::Value* acc, const ir::Stmt& scope, const auto& visit) {
  analysis::visit_all(scope, [&](const ir::Stmt& stmt) {
    if (stmt.op == ir::Op::AddTo && ir::AddToOp(stmt).acc() == acc) visit(stmt);
  });
}

}  // namespace

bool has_only_float32_terms(const ir::Value* acc, const ir::Stmt& scope) {
  bool has = true;
  for_each_addition(acc, scope, [&](const ir::Stmt& stmt) {
    const ir::Value* term = ir::AddToOp(stmt).value();
    has &= term->is(ir::Op::ToF64) && analysis::defined_in(scope, term);
  });
  return has;
}

PrivateSums types_of_sums(const ir::Value* acc, int64_t count, const ir::Stmt& scope, int64_t threads,
                          int group_size) {
  const Scalar own = acc->type.scalar;
  if (own != Scalar::F64 || !has_only_float32_terms(acc, scope)) return {.in_thread = own, .in_group = own};
  double terms = 0;
  for_each_addition(acc, scope,
                    [&](const ir::Stmt& stmt) { terms += analysis::frequency(stmt.parent, scope.parent); });
  const double of_thread = terms / static_cast<double>(threads * std::max<int64_t>(count, 1));
  const auto type_for = [&](double length) {
    return length <= (count == 1 ? kMostTermsOfNumber : kMostTermsOfElement) ? Scalar::F32 : own;
  };
  return {.in_thread = type_for(of_thread), .in_group = type_for(of_thread * group_size)};
}

}  // namespace stanpede::targets::gpu
