#include "targets/gpu/passes/algebra.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "ir/runtime.hpp"
#include "runtime/routines/products.hpp"
#include "targets/gpu/passes/buffer_ops.hpp"
#include "targets/gpu/passes/parallelise_copies.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Op;
using ir::Value;
using Kind = AlgebraCall::Kind;

// By Kind. They are never run on the host: they name the calls in dumps.
constexpr std::array kLibraryRoutines = {
    ir::Routine{.name = "library_factor"}, ir::Routine{.name = "library_solve"},
    ir::Routine{.name = "library_gram"}, ir::Routine{.name = "library_product"}};
constexpr size_t kOperandsOfMatrix = 3;  // its buffer, rows and columns

struct View {
  Value* buffer = nullptr;
  Matrix matrix;

  View block(int row, int column, int rows, int columns) const {
    return {buffer, {rows, columns, matrix.stride, matrix.offset + int64_t{row} * matrix.stride + column}};
  }
};

// The operands and then the results; nothing unless each is a vector or a matrix of constant size.
std::vector<View> views_of(const ir::Stmt& routine) {
  std::vector<View> views;
  int rank = 0;
  for (Value* operand : routine.operands) {
    if (!operand->type.is_scalar()) {
      views.push_back({operand, {1, 1, 1}});
      rank = 0;
      continue;
    }
    const int size = operand->as_int().value_or(0);
    if (size <= 0 || ++rank > 2) return {};
    Matrix& matrix = views.back().matrix;
    (rank == 1 ? matrix.rows : matrix.columns) = size;
    matrix.stride = matrix.columns;
  }
  return views;
}

// Builds the body of a map over a matrix's elements.
class Cell {
 public:
  Cell(ir::Builder& builder, Value* flat, const Matrix& matrix)
      : b_(builder),
        row_(apply(Op::Div, flat, b_.integer(matrix.columns))),
        column_(apply(Op::Rem, flat, b_.integer(matrix.columns))) {}

  Value* here(const View& view) { return element(view, row_, column_); }
  Value* mirrored(const View& view) { return element(view, column_, row_); }
  Value* from_lower(const View& view) {
    Value* i = apply(Op::Max, row_, column_);
    return element(view, i, apply(Op::Min, row_, column_));
  }
  Value* apply(Op op, Value* a, Value* b) { return compute(b_, op, {a, b}); }

  // By where the element lies. Above the diagonal it is zero.
  Value* triangular(Value* below, Value* on) {
    const auto pick = [&](Op test, Value* then, Value* otherwise) {
      return compute(b_, Op::Select, {apply(test, column_, row_), then, otherwise});
    };
    return pick(Op::Lt, below, pick(Op::Eq, on, b_.real(0)));
  }

 private:
  Value* element(const View& view, Value* i, Value* j) {
    return load(b_, view.buffer, apply(Op::Add, apply(Op::Mul, i, b_.integer(view.matrix.stride)), j));
  }

  ir::Builder& b_;
  Value* row_;
  Value* column_;
};

class Expander {
 public:
  explicit Expander(Region& region) : region_(region), b_(region.function()) {}

  const ir::Routine* routine = nullptr;  // the one that is being expanded
  bool is_approximate = false;

  void cholesky(const std::vector<View>& views) {
    const View& factor = views[1];
    copy_lower(factor, views[0]);
    const View status{allocate(b_, ir::Scalar::I32, 1), {1, 1, 1}};
    call({.kind = Kind::Factor}, {factor, status});
    // The first element of the diagonal stands for them all.
    Value* zero = b_.integer(0);
    Value* failed = load(b_, status.buffer, zero);
    Value* corner = load(b_, factor.buffer, zero);
    Value* is_fine = compute(b_, Op::Eq, {failed, zero});
    Value* nan = b_.real(std::numeric_limits<double>::quiet_NaN());
    store(b_, factor.buffer, zero, compute(b_, Op::Select, {is_fine, corner, nan}));
  }

  void solve_lower(const std::vector<View>& views) { solve({.kind = Kind::Solve}, views); }
  void solve_lower_transposed(const std::vector<View>& views) {
    solve({.kind = Kind::Solve, .transposed = true}, views);
  }

  void product(const std::vector<View>& views) {
    const auto [left, right] = runtime::routines::transposes_of(*routine);
    call({.kind = Kind::Product,
          .transposed = left,
          .is_b_transposed = right,
          .scalar = views[0].buffer->type.scalar,
          .is_approximate = is_approximate},
         views);
  }

  void gram(const std::vector<View>& views) {
    const View lower = temporary_like(views[1]);
    call({.kind = Kind::Gram}, {views[0], lower});
    fill(views[1], [&](Cell& cell) { return cell.from_lower(lower); });
  }

  // W' W, where W is the factor's inverse. Working in panels skips most of W's zeros.
  void cholesky_inverse(const std::vector<View>& views) {
    constexpr int kNarrowestPanel = 512;
    const int n = views[0].matrix.rows;
    const int width = n < 2 * kNarrowestPanel ? n : std::max(kNarrowestPanel, (n / 8 + 127) / 128 * 128);
    const View& w = views[1];
    const View lower = temporary_like(w);
    fill(w, [&](Cell& cell) { return cell.triangular(b_.real(0), b_.real(1)); });
    for (int at = 0; at < n; at += width) {
      call({.kind = Kind::Solve},
           {views[0].block(at, at, n - at, n - at), w.block(at, at, n - at, std::min(width, n - at))});
    }
    for (int end = n; end > 0; end -= width) {
      const int rows = std::min(width, end);
      call({.kind = Kind::Gram, .transposed = true, .accumulates = end < n},
           {w.block(end - rows, 0, rows, end), lower.block(0, 0, end, end)});
    }
    fill(views[1], [&](Cell& cell) { return cell.from_lower(lower); });
  }

  // With P the lower triangle of L' S, its diagonal halved, this folds L' \ P / L onto its lower triangle.
  void cholesky_adjoint(const std::vector<View>& views) {
    const View& factor = views[0];
    const View& result = views[2];
    const View spare = temporary_like(result);
    copy_lower(spare, views[1]);
    call({.kind = Kind::Product, .transposed = true}, {factor, spare, result});
    fill(result, [&](Cell& cell) {
      Value* element = cell.here(result);
      return cell.triangular(element, cell.apply(Op::Mul, element, b_.real(0.5)));
    });
    call({.kind = Kind::Solve, .transposed = true}, {factor, result});
    fill(spare, [&](Cell& cell) { return cell.mirrored(result); });
    call({.kind = Kind::Solve, .transposed = true}, {factor, spare});
    fill(result, [&](Cell& cell) {
      Value* element = cell.here(spare);
      return cell.triangular(cell.apply(Op::Add, element, cell.mirrored(spare)), element);
    });
  }

 private:
  static int64_t size_of(const View& view) { return int64_t{view.matrix.rows} * view.matrix.columns; }
  View temporary_like(const View& view) {
    return {allocate(b_, view.buffer->type.scalar, size_of(view)), view.matrix};
  }

  void fill(const View& view, const std::function<Value*(Cell&)>& element) {
    map_over(b_, size_of(view), mapping_for_copy(size_of(view)), [&](Value* flat) {
      Cell cell(b_, flat, view.matrix);
      store(b_, view.buffer, flat, element(cell));
    });
  }

  void copy_lower(const View& to, const View& from) {
    fill(to, [&](Cell& cell) {
      Value* element = cell.here(from);
      return cell.triangular(element, element);
    });
  }

  void solve(const AlgebraCall& solving, const std::vector<View>& views) {
    fill(views[2], [&](Cell& cell) { return cell.here(views[1]); });
    call(solving, {views[0], views[2]});
  }

  void call(AlgebraCall call, const std::vector<View>& views) {
    ir::Values operands;
    for (const auto& [buffer, matrix] : views) {
      operands.insert(operands.end(), {buffer, b_.integer(matrix.rows), b_.integer(matrix.columns)});
      call.matrices.push_back(matrix);
    }
    const ir::Attributes attributes{.routine = &kLibraryRoutines.at(static_cast<size_t>(call.kind)),
                                    .outputs = call.kind == Kind::Factor ? 2 : 1};
    region_.calls[b_.emit(Op::Routine, operands, {}, attributes)] = std::move(call);
  }

  Region& region_;
  ir::Builder b_;
};

using Expansion = void (Expander::*)(const std::vector<View>&);

Expansion expansion_of(const ir::Routine& routine) {
  switch (routine.kind) {
    case ir::RoutineKind::Cholesky: return &Expander::cholesky;
    case ir::RoutineKind::CholeskyAdjoint: return &Expander::cholesky_adjoint;
    case ir::RoutineKind::CholeskyInverse: return &Expander::cholesky_inverse;
    case ir::RoutineKind::Gram: return &Expander::gram;
    case ir::RoutineKind::Product: return &Expander::product;
    case ir::RoutineKind::SolveLower: return &Expander::solve_lower;
    case ir::RoutineKind::SolveLowerTransposed: return &Expander::solve_lower_transposed;
    default: return nullptr;
  }
}

}  // namespace

bool has_algebra_form(const ir::Routine& routine) { return expansion_of(routine) != nullptr; }

bool has_algebra_form(const ir::Stmt& routine, const Buffers& buffers) {
  const std::vector<View> views = views_of(routine);
  return has_algebra_form(*routine.routine) && !views.empty() &&
         std::ranges::none_of(views, [&](const View& view) { return buffers.has_aliases(view.buffer); });
}

void expand_algebra(Region& region) {
  Stmts& stmts = region.function().body->stmts;
  Expander expander(region);
  for (ir::Stmt* stmt : std::exchange(stmts, {})) {
    if (stmt->op == Op::Routine) {
      expander.routine = stmt->routine;
      expander.is_approximate = stmt->is_approximate;
      (expander.*expansion_of(*stmt->routine))(views_of(*stmt));
    } else {
      stmts.push_back(stmt);
    }
  }
}

Value* buffer_of_matrix(const ir::Stmt& call, size_t k) { return call.operands[kOperandsOfMatrix * k]; }

}  // namespace stanpede::targets::gpu
