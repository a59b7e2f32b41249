#include "targets/gpu/passes/algebra.hpp"

#include <algorithm>
#include <limits>
#include <string_view>

#include "targets/gpu/passes/regions.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Op;
using ir::Value;
using Kind = AlgebraCall::Kind;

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
  Cell(Editor& editor, Stmts& body, Value* flat, const Matrix& matrix) : editor_(editor), body_(body) {
    row_ = integer(Op::Div, flat, editor.integer(matrix.columns));
    column_ = integer(Op::Rem, flat, editor.integer(matrix.columns));
  }

  Value* here(const View& view) { return load(view, row_, column_); }
  Value* mirrored(const View& view) { return load(view, column_, row_); }
  Value* from_lower(const View& view) {
    return load(view, integer(Op::Max, row_, column_), integer(Op::Min, row_, column_));
  }
  Value* real(Op op, Value* a, Value* b) { return editor_.value(body_, op, {a, b}, ir::kReal); }

  // By where the element lies. Above the diagonal it is zero.
  Value* triangular(Value* below, Value* on) {
    const auto pick = [&](Op test, Value* then, Value* otherwise) {
      return editor_.value(body_, Op::Select,
                           {editor_.value(body_, test, {column_, row_}, ir::kBool), then, otherwise},
                           ir::kReal);
    };
    return pick(Op::Lt, below, pick(Op::Eq, on, editor_.real(0)));
  }

 private:
  Value* integer(Op op, Value* a, Value* b) { return editor_.value(body_, op, {a, b}, ir::kInt); }
  Value* load(const View& view, Value* i, Value* j) {
    Value* offset = integer(Op::Add, integer(Op::Mul, i, editor_.integer(view.matrix.stride)), j);
    return editor_.value(body_, Op::Load, {view.buffer, offset}, ir::kReal);
  }

  Editor& editor_;
  Stmts& body_;
  Value* row_;
  Value* column_;
};

class Expander {
 public:
  Expander(Editor& editor, AlgebraCalls& calls) : editor_(editor), calls_(calls) {}

  Stmts stmts;

  void cholesky(const std::vector<View>& views) {
    const View& factor = views[1];
    copy_lower(factor, views[0]);
    const View status{editor_.buffer(ir::Scalar::I32, 1), {1, 1, 1}};
    call({Kind::Factor}, {factor, status}, 2);
    // The first element of the diagonal stands for them all.
    Value* zero = editor_.integer(0);
    Value* failed = editor_.value(stmts, Op::Load, {status.buffer, zero}, ir::kInt);
    Value* corner = editor_.value(stmts, Op::Load, {factor.buffer, zero}, ir::kReal);
    Value* is_fine = editor_.value(stmts, Op::Eq, {failed, zero}, ir::kBool);
    Value* nan = editor_.real(std::numeric_limits<double>::quiet_NaN());
    Value* marked = editor_.value(stmts, Op::Select, {is_fine, corner, nan}, ir::kReal);
    stmts.push_back(editor_.stmt(Op::Store, {factor.buffer, zero, marked}));
  }

  template <bool transposed>
  void solve(const std::vector<View>& views) {
    fill(views[2], [&](Cell& cell) { return cell.here(views[1]); });
    call({Kind::Solve, transposed}, {views[0], views[2]});
  }

  void product(const std::vector<View>& views) { call({Kind::Product}, views); }

  void gram(const std::vector<View>& views) {
    const View lower = temporary_like(views[1]);
    call({Kind::Gram}, {views[0], lower});
    fill(views[1], [&](Cell& cell) { return cell.from_lower(lower); });
  }

  // W' W, where W is the factor's inverse. Working in panels skips most of W's zeros.
  void cholesky_inverse(const std::vector<View>& views) {
    constexpr int kNarrowestPanel = 512;
    const int n = views[0].matrix.rows;
    const int width = n < 2 * kNarrowestPanel ? n : std::max(kNarrowestPanel, (n / 8 + 127) / 128 * 128);
    const View& w = views[1];
    const View lower = temporary_like(w);
    fill(w, [&](Cell& cell) { return cell.triangular(editor_.real(0), editor_.real(1)); });
    for (int at = 0; at < n; at += width) {
      call({Kind::Solve},
           {views[0].block(at, at, n - at, n - at), w.block(at, at, n - at, std::min(width, n - at))});
    }
    for (int end = n; end > 0; end -= width) {
      const int rows = std::min(width, end);
      call({Kind::Gram, true, end < n}, {w.block(end - rows, 0, rows, end), lower.block(0, 0, end, end)});
    }
    fill(views[1], [&](Cell& cell) { return cell.from_lower(lower); });
  }

  // With P the lower triangle of L' S, its diagonal halved, this folds L' \ P / L onto its lower triangle.
  void cholesky_adjoint(const std::vector<View>& views) {
    const View& factor = views[0];
    const View& result = views[2];
    const View spare = temporary_like(result);
    copy_lower(spare, views[1]);
    call({Kind::Product, true}, {factor, spare, result});
    fill(result, [&](Cell& cell) {
      Value* element = cell.here(result);
      return cell.triangular(element, cell.real(Op::Mul, element, editor_.real(0.5)));
    });
    call({Kind::Solve, true}, {factor, result});
    fill(spare, [&](Cell& cell) { return cell.mirrored(result); });
    call({Kind::Solve, true}, {factor, spare});
    fill(result, [&](Cell& cell) {
      Value* element = cell.here(spare);
      return cell.triangular(cell.real(Op::Add, element, cell.mirrored(spare)), element);
    });
  }

 private:
  static int64_t size_of(const View& view) { return int64_t{view.matrix.rows} * view.matrix.columns; }
  View temporary_like(const View& view) {
    return {editor_.buffer(ir::Scalar::F64, size_of(view)), view.matrix};
  }

  void fill(const View& view, const std::function<Value*(Cell&)>& element) {
    stmts.push_back(
        editor_.map(size_of(view), mapping_for_copy(size_of(view)), [&](Stmts& body, Value* flat) {
          Cell cell(editor_, body, flat, view.matrix);
          Value* value = element(cell);
          body.push_back(editor_.stmt(Op::Store, {view.buffer, flat, value}));
        }));
  }

  void copy_lower(const View& to, const View& from) {
    fill(to, [&](Cell& cell) {
      Value* element = cell.here(from);
      return cell.triangular(element, element);
    });
  }

  void call(AlgebraCall call, const std::vector<View>& views, int outputs = 1) {
    ir::Stmt* stmt = stmts.emplace_back(editor_.stmt(Op::Routine, {}));
    stmt->outputs = outputs;
    for (const View& view : views) {
      stmt->operands.push_back(view.buffer);
      call.matrices.push_back(view.matrix);
    }
    calls_[stmt] = std::move(call);
  }

  Editor& editor_;
  AlgebraCalls& calls_;
};

using Expansion = void (Expander::*)(const std::vector<View>&);

Expansion expansion_of(const ir::Routine& routine) {
  static const std::map<std::string_view, Expansion> kExpansions = {
      {"cholesky", &Expander::cholesky},
      {"cholesky_adjoint", &Expander::cholesky_adjoint},
      {"cholesky_inverse", &Expander::cholesky_inverse},
      {"gram", &Expander::gram},
      {"product", &Expander::product},
      {"solve_lower", &Expander::solve<false>},
      {"solve_lower_transposed", &Expander::solve<true>},
  };
  const auto found = kExpansions.find(routine.name);
  return found != kExpansions.end() ? found->second : nullptr;
}

}  // namespace

bool has_algebra_form(const ir::Routine& routine) { return expansion_of(routine) != nullptr; }

bool has_algebra_form(const ir::Stmt& routine, const Buffers& buffers) {
  const std::vector<View> views = views_of(routine);
  return has_algebra_form(*routine.routine) && !views.empty() &&
         std::ranges::none_of(views, [&](const View& view) { return buffers.has_aliases(view.buffer); });
}

Stmts expand_routine(const ir::Stmt& routine, Editor& editor, AlgebraCalls& calls) {
  Expander expander(editor, calls);
  (expander.*expansion_of(*routine.routine))(views_of(routine));
  return expander.stmts;
}

}  // namespace stanpede::targets::gpu
