#include "passes/ad/monotone.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "analysis/dataflow.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr std::array kRoundings = {Op::Floor, Op::Ceil, Op::Round, Op::Trunc, Op::ToInt};

// Between two switches.
enum class Course : uint8_t { Constant, Monotone, Any };

class Courses {
 public:
  Courses(const Function& function, const Block& block)
      : time_(block.args.front()), on_time_(dependent_values(function, block, {block.args.front()})) {}

  // Of a function that is monotone in each operand. The switches hold no turning points from within a branch.
  Course of_operands(const Stmt& stmt, bool is_in_branch = false) {
    Course course = Course::Constant;
    for (const Value* operand : stmt.operands) {
      const Course own = of(operand, is_in_branch);
      if (own != Course::Constant) course = course == Course::Constant ? own : Course::Any;
    }
    return course;
  }

 private:
  Course of(const Value* value, bool is_in_branch) {
    if (!value->is_real() || !on_time_[value]) return Course::Constant;
    if (value->def == nullptr) return value == time_ ? Course::Monotone : Course::Any;
    if (const auto found = known_.find({value, is_in_branch}); found != known_.end()) return found->second;
    const Course course = of_result(*value->def, value->position, is_in_branch);
    return known_[{value, is_in_branch}] = course;
  }

  Course of_result(const Stmt& stmt, int position, bool is_in_branch) {
    const auto operand = [&](size_t k) { return of(stmt.operands[k], is_in_branch); };
    const auto turning = [&](Course course, bool is_switch) {
      return course == Course::Constant || is_switch ? course : Course::Any;
    };
    if (std::ranges::count(kRoundings, stmt.op) > 0) return Course::Constant;
    switch (stmt.op) {
      case Op::If:
        return std::max(of(stmt.blocks[0]->yields[position], true),
                        of(stmt.blocks[1]->yields[position], true));
      case Op::Select: return std::max(operand(1), operand(2));
      case Op::CustomDerivative: return operand(0);
      case Op::Mul:
        if (stmt.operands[0] != stmt.operands[1]) break;
        return turning(operand(0), !is_in_branch);
      case Op::Sin:
      case Op::Cos:
      case Op::Pow: return turning(of_operands(stmt, is_in_branch), !is_in_branch);
      case Op::Div: return turning(of_operands(stmt, is_in_branch), operand(1) == Course::Constant);
      case Op::Cosh:
      case Op::Tan:
      case Op::Lgamma:
      case Op::Tgamma: return turning(operand(0), false);
      default: break;
    }
    if (!stmt.blocks.empty() || stmt.op == Op::Freeze) return Course::Any;
    return turning(of_operands(stmt, is_in_branch), is_scalar_op(stmt.op));
  }

  const Value* time_;
  ValueSet on_time_;
  std::map<std::pair<const Value*, bool>, Course> known_;
};

}  // namespace

bool compares_monotone_values(const Function& function, const Block& block) {
  constexpr std::array kComparisons = {Op::Lt, Op::Le, Op::Abs, Op::Fmod};
  const ValueSet on_state = dependent_values(function, block, slice(block.args, 1));
  Courses courses(function, block);
  bool is_monotone = true;
  walk(block, [&](const Stmt& stmt) {
    if (stmt.op == Op::Call) {
      is_monotone = is_monotone && courses.of_operands(stmt) == Course::Constant;
    } else if (std::ranges::count(kComparisons, stmt.op) + std::ranges::count(kRoundings, stmt.op) > 0) {
      is_monotone = is_monotone && (on_state[stmt.result()] || courses.of_operands(stmt) != Course::Any);
    }
  });
  return is_monotone;
}

}  // namespace stanpede::passes
