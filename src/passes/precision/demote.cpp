// Each statement converts its operands to the type that it needs. So the result is well typed whatever the
// plan chooses, and the plan decides only speed and accuracy.
#include "passes/precision/demote.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "analysis/uses.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"
#include "platform/raw_memory.hpp"

namespace stanpede::passes {
namespace {

using namespace ir;
using namespace analysis;

// An array whose elements are each read more often gets a float32 copy.
constexpr double kMostReadsConverted = 2;
// A check such as that of a simplex's sum allows for float64's rounding. In float32 it allows this much.
constexpr double kLargestTolerance = 1e-6;
constexpr double kToleranceOfFloat32 = 1e-3;

// A number that is finite and not zero stays so, and keeps its side of every comparison with those two.
float saturated(double number) {
  if (number == 0 || !std::isfinite(number)) return static_cast<float>(number);
  return static_cast<float>(std::copysign(std::clamp<double>(std::abs(number), FLT_MIN, FLT_MAX), number));
}

class Demoter : public Rewriter {
 public:
  Demoter(const Function& gradient, DemotionLimits limits)
      : gradient_(gradient), limits_(limits), plan_(gradient, limits), uses_(gradient) {
    for (const Value* result : gradient.body->yields) make_in_float64(result);
  }

 private:
  // A map that only gives a result converts each element as it stores it.
  void make_in_float64(const Value* array) {
    if (!array->is(Op::Map) || uses_[array].size() != 1) return;
    made_in_float64_.insert(array);
    make_in_float64(array->def->body().yields[array->position]);
  }

  Values rewrite_body(const Function& function) override {
    is_in_gradient_ = &function == &gradient_;
    precision_ = is_in_gradient_ && !limits_.has_float64 ? Scalar::F32 : Scalar::F64;
    rewrite_statements(*function.body);
    if (!is_in_gradient_) return get(function.body->yields);
    // Bufferisation converts an array as it copies it out.
    Values results;
    for (const Value* result : function.body->yields)
      results.push_back(result->type.is_scalar() ? get_as(result, Scalar::F64) : get(result));
    return results;
  }

  void rewrite(const Stmt& stmt) override {
    if (is_in_nest_ || (!stmt.is_loop() && stmt.op != Op::Routine)) return build(stmt);
    const Scalar outer = std::exchange(precision_, plan_.is_demoted(stmt) ? Scalar::F32 : Scalar::F64);
    if (precision_ == Scalar::F32) copy_arrays_read_often(stmt);
    is_in_nest_ = true;
    build(stmt);
    is_in_nest_ = false;
    precision_ = outer;
  }

  void copy_arrays_read_often(const Stmt& nest) {
    std::map<int, std::pair<const Value*, double>> reads;  // by id, so that the order is fixed
    visit_all(nest, [&](const Stmt& stmt) {
      const auto read = as<IndexOp>(stmt);
      if (!read || !read->array()->is_real() || defined_in(nest, read->array())) return;
      auto& [array, count] = reads[read->array()->id];
      array = read->array();
      count += frequency(stmt.parent, nest.parent);
    });
    for (const auto& [id, read] : reads) {
      if (read.second > kMostReadsConverted * likely_size(read.first)) get_as(read.first, Scalar::F32);
    }
  }

  Value* copy_of(const Value* array) const {
    const auto found = copies_.find(array);
    return found != copies_.end() && builder().in_scope(found->second) ? found->second : nullptr;
  }

  Value* converted(Value* value, Scalar to) {
    Builder& b = builder();
    if (!value->is_real() || value->type.scalar == to) return value;
    if (value->is_constant() && to == Scalar::F32) return b.function().constant(to, saturated(value->number));
    if (const auto fill = defined_by<FillOp>(value))
      return b.fill(converted(fill->value(), to), fill->dims());
    if (value->is(Op::Data) && to == Scalar::F32) return b.data(in_float32(*value->def->data));
    if (value->is(Op::Pack)) {
      Values elements = value->def->operands;
      for (Value*& element : elements) element = converted(element, to);
      return b.pack(elements);
    }
    if (value->type.is_scalar()) return b.convert(value, to);
    if (Value* copy = copy_of(value)) return copy;
    return copies_[value] = b.convert(value, to);
  }

  const TensorPtr& in_float32(const Tensor& tensor) {
    TensorPtr& copy = tensors_[&tensor];
    if (copy) return copy;
    Tensor narrow{.scalar = Scalar::F32, .dims = tensor.dims};
    reserve_huge_pages(narrow.floats, tensor.size());
    narrow.floats.resize(tensor.size());
    std::ranges::transform(tensor.reals, narrow.floats.begin(), saturated);
    return copy = std::make_shared<Tensor>(std::move(narrow));
  }

  Value* get_as(const Value* old, Scalar to) {
    return old->type.is_scalar() || old->type.is_array() ? converted(get(old), to) : get(old);
  }

  Values get_as(std::span<Value* const> old, Scalar to) {
    Values values;
    for (const Value* value : old) values.push_back(get_as(value, to));
    return values;
  }

  Values yields_of(const Block& block, const Values& args) {
    bind(block.args, args);
    rewrite_statements(block);
    return get_as(block.yields, precision_);
  }

  void build(const Stmt& stmt) {
    const auto holds_reals = [](const Values& values) {
      return std::ranges::any_of(values, &Value::is_real);
    };
    if (!is_in_gradient_ || (stmt.op != Op::Map && !holds_reals(stmt.operands) && !holds_reals(stmt.results)))
      return copy(stmt);
    if (is_scalar_op(stmt.op)) return bind(stmt.result(), build_scalar(stmt));
    if (!stmt.blocks.empty()) return bind(stmt.results, build_control(stmt));
    Builder& b = builder();
    switch (stmt.op) {
      case Op::Index: return bind(stmt.result(), build_read(IndexOp(stmt)));
      case Op::Fill: {
        const FillOp fill(stmt);
        return bind(stmt.result(), b.fill(get_as(fill.value(), precision_), get(fill.dims())));
      }
      case Op::Pack: return bind(stmt.result(), b.pack(get_as(stmt.operands, precision_)));
      case Op::Update: {
        const UpdateOp write(stmt);
        Value* array = get_as(write.array(), precision_);
        return bind(stmt.result(), b.update(array, get(write.indexes()), get_as(write.value(), precision_)));
      }
      case Op::NewAcc:
        return bind(stmt.result(), b.new_acc(get_as(NewAccOp(stmt).start(), plan_.scalar_of(stmt.result()))));
      case Op::AddTo: return build_addition(AddToOp(stmt));
      case Op::NewTape:
      case Op::Push:
      case Op::Pop: return build_for_tape(stmt);
      case Op::CustomDerivative: return bind(stmt.result(), get(CustomDerivativeOp(stmt).value()));
      case Op::Routine: return build_routine(stmt);
      case Op::Call:
      case Op::Check:
      case Op::Print: return copy_in_float64(stmt);
      default: return copy(stmt);
    }
  }

  void copy_in_float64(const Stmt& stmt) {
    const Values as_they_are = get(stmt.operands);
    const auto rebind = [&](const Values& values) {
      for (size_t k = 0; k < values.size(); ++k) {
        if (!stmt.operands[k]->is_constant()) bind(stmt.operands[k], values[k]);
      }
    };
    rebind(get_as(stmt.operands, Scalar::F64));
    copy(stmt);
    rebind(as_they_are);
  }

  Value* build_scalar(const Stmt& stmt) {
    Builder& b = builder();
    if (stmt.op == Op::ToReal)
      return b.apply(precision_ == Scalar::F32 ? Op::ToF32 : Op::ToReal, get(stmt.operands));
    const Scalar precision = ends_long_sum(stmt) ? Scalar::F64 : precision_;
    Values operands = get_as(stmt.operands, precision);
    if (const auto k = tolerance_in(stmt); k && precision == Scalar::F32)
      operands[*k] = b.function().constant(precision, kToleranceOfFloat32);
    return b.apply(stmt.op, operands);
  }

  // A device without float64 can still add such numbers, slowly.
  bool ends_long_sum(const Stmt& stmt) const {
    return !is_in_nest_ && (stmt.op == Op::Add || stmt.op == Op::Sub || stmt.op == Op::Neg) &&
           std::ranges::any_of(stmt.operands, [&](const Value* operand) {
             return !operand->is_constant() && get(operand)->type == kReal;
           });
  }

  // The operand, if the statement holds a magnitude against a tiny constant for a check alone.
  std::optional<int> tolerance_in(const Stmt& stmt) const {
    if (stmt.op != Op::Lt && stmt.op != Op::Le) return std::nullopt;
    for (const int k : {0, 1}) {
      const Value* limit = stmt.operands[k];
      const bool is_tiny = limit->is_constant() && limit->number > 0 && limit->number <= kLargestTolerance;
      if (is_tiny && stmt.operands[1 - k]->is(Op::Abs) && bounds_from_above(stmt.result(), k == 1)) return k;
    }
    return std::nullopt;
  }

  // Whether the checks that follow from a comparison pass when it has that outcome, so that a wider limit
  // rejects no more.
  bool bounds_from_above(const Value* truth, bool outcome) const {
    return std::ranges::all_of(uses_[truth], [&](const Use& use) {
      if (use.stmt == nullptr) return false;
      switch (use.stmt->op) {
        case Op::Check: return outcome;
        case Op::Not: return bounds_from_above(use.stmt->result(), !outcome);
        case Op::And:
        case Op::Or: return bounds_from_above(use.stmt->result(), outcome);
        default: return false;
      }
    });
  }

  Value* build_read(const IndexOp& read) {
    Value* array = get(read.array());
    if (precision_ == Scalar::F32 && array->type.scalar == Scalar::F64) {
      if (array->is(Op::Data) || copy_of(array) != nullptr) array = converted(array, precision_);
    }
    return builder().index(array, get(read.indexes()));
  }

  // A target may sum the terms of a demoted nest in float32 only if each is one.
  void build_addition(const AddToOp& addition) {
    Value* acc = get(addition.acc());
    Value* term = is_in_nest_ ? get_as(addition.value(), precision_) : get(addition.value());
    builder().add_to(acc, get(addition.indexes()), converted(term, acc->type.scalar),
                     addition.stmt().reduction);
  }

  void build_for_tape(const Stmt& stmt) {
    Builder& b = builder();
    if (stmt.op == Op::NewTape) {
      const Type type{plan_.scalar_of(stmt.result()), Kind::Tape, stmt.result()->type.rank};
      return bind(stmt.result(), b.emit(Op::NewTape, {}, {type})->result());
    }
    Value* tape = get(TapeOp(stmt).tape());
    if (stmt.op == Op::Push) {
      b.emit(Op::Push, {tape, get_as(PushOp(stmt).value(), tape->type.scalar)});
    } else {
      bind(stmt.result(),
           b.emit(Op::Pop, get(stmt.operands), {array_of(tape->type.scalar, tape->type.rank)})->result());
    }
  }

  void build_routine(const Stmt& stmt) {
    const Values results = builder().routine(*stmt.routine, get_as(stmt.operands, precision_));
    if (precision_ == Scalar::F32)
      results[0]->def->is_approximate = !plan_.affects_log_density(stmt.result());
    bind(stmt.results, results);
  }

  Values build_control(const Stmt& stmt) {
    Builder& b = builder();
    if (stmt.op == Op::If) return rewrite_if(stmt, [&](const Block& side) { return yields_of(side, {}); });
    Value* control = get(ControlOp(stmt).control());
    if (stmt.op == Op::Map) return b.map(control, [&](Value* i) { return row_of(stmt, i); }, stmt.mapping);
    const Values starts = get_as(CarryingOp(stmt).starts(), precision_);
    if (stmt.op == Op::While)
      return b.repeat(control, starts,
                      [&](const Values& carries) { return yields_of(stmt.body(), carries); });
    return b.loop(control, starts, [&](Value* i, const Values& carries) {
      return yields_of(stmt.body(), concat({i}, carries));
    });
  }

  Values row_of(const Stmt& map, Value* i) {
    Values row = rewrite_block(map.body(), {i});
    for (const Value* result : map.results) {
      Value*& element = row[result->position];
      const bool is_wide = made_in_float64_.contains(result);
      if (element->type.is_scalar() || (is_wide && element->is(Op::Pack)))
        element = converted(element, is_wide ? Scalar::F64 : precision_);
    }
    return row;
  }

  const Function& gradient_;
  DemotionLimits limits_;
  PrecisionPlan plan_;
  Uses uses_;
  std::unordered_set<const Value*> made_in_float64_;

  bool is_in_gradient_ = false;  // and not in a recursive function that it calls
  bool is_in_nest_ = false;
  Scalar precision_ = Scalar::F64;
  std::unordered_map<const Value*, Value*> copies_;  // of the new arrays, in the other type
  std::unordered_map<const Tensor*, TensorPtr> tensors_;
};

}  // namespace

Program demote(const Program& gradient, DemotionLimits limits) {
  return Demoter(gradient.entry(), limits).run(gradient);
}

}  // namespace stanpede::passes
