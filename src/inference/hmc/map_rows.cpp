#include "inference/hmc/map_rows.hpp"

#include <ranges>

#include "inference/hmc/level_schedule.hpp"
#include "support/arithmetic.hpp"

namespace stanpede::inference {
namespace {

using Operand = LevelSchedule::Operand;
using Row = Substitution::Row;

static_assert(Substitution::kLocals - Substitution::kFirstForm == Conditional::kForms);

constexpr int kStagesOfPart = Substitution::kMostStages / 2;

template <typename Visit>
void for_each_term(const Conditional& conditional, const Visit& visit) {
  for (int form = 0, k = 0; form < Conditional::kForms; ++form) {
    for (; k < conditional.ends[form]; ++k) visit(conditional.terms[k], form);
  }
}

class MapRows {
 public:
  MapRows(const TriangularMap& map, int dimension) : conditionals_(map.conditionals()), is_hub_(dimension) {
    for (int coordinate = 0; coordinate < dimension; ++coordinate) rows_.push_back({coordinate});
    for (int k = 0; k < std::ssize(conditionals_); ++k) {
      const Conditional& conditional = conditionals_[k];
      Row& row = rows_[conditional.coordinate];
      row.kind = conditional.is_linear() ? Row::Kind::Linear
                 : conditional.saturates ? Row::Kind::Saturating
                                         : Row::Kind::Power;
      const int place = k % Substitution::kLocalStride;
      row.locals = dimension + ((k - place) * Substitution::kLocals) + place;
    }
    const int64_t blocks = divide_up(std::ssize(conditionals_), Substitution::kLocalStride);
    cells_ = dimension + static_cast<int32_t>(blocks * Substitution::kLocalStride * Substitution::kLocals);
    find_hubs();
  }

  DeviceMap run() const {
    LevelSchedule forward(cells_);
    LevelSchedule back(cells_);
    substitute_forward(forward);
    substitute_back(back);
    return {forward.take_result(), back.take_result(), std::max(forward.cells(), back.cells())};
  }

 private:
  void find_hubs() {
    std::vector<int> children(rows_.size());
    for (const Conditional& conditional : std::views::reverse(conditionals_)) {
      for (const Term& term : conditional.terms) {
        if (++children[term.parent] >= kLeastChildrenOfHub || is_hub_[conditional.coordinate])
          is_hub_[term.parent] = true;
      }
    }
  }

  void substitute_forward(LevelSchedule& schedule) const {
    std::vector<int> writers(rows_.size(), LevelSchedule::kNoRow);
    for (const bool takes_hubs : {true, false}) {
      for (const Conditional& conditional : conditionals_) {
        if (is_hub_[conditional.coordinate] != takes_hubs) continue;
        std::vector<Operand> operands;
        for (int form = 0; form < (conditional.is_linear() ? 1 : Conditional::kForms); ++form) {
          if (const double constant = conditional.constants[form]; constant != 0)
            operands.push_back({.cell = Substitution::kOuterCell, .coefficient = constant, .form = form});
        }
        for_each_term(conditional, [&](const Term& term, int form) {
          operands.push_back({term.parent, term.coefficient, writers[term.parent], form});
        });
        writers[conditional.coordinate] = schedule.add(rows_[conditional.coordinate], std::move(operands));
      }
      schedule.end_part(kStagesOfPart);
    }
  }

  // Each coordinate gathers what its children pass back, so that no two rows add to one cell.
  void substitute_back(LevelSchedule& schedule) const {
    std::vector<std::vector<Operand>> passed(rows_.size());
    std::vector<Operand> log_scales;
    for (const bool takes_hubs : {false, true}) {
      for (const Conditional& conditional : std::views::reverse(conditionals_)) {
        if (is_hub_[conditional.coordinate] != takes_hubs) continue;
        const Row& row = rows_[conditional.coordinate];
        const auto local = [&](int which) { return row.locals + (which * Substitution::kLocalStride); };
        const int writer = schedule.add(row, std::move(passed[row.cell]));
        for_each_term(conditional, [&](const Term& term, int form) {
          const int32_t cell = conditional.is_linear() ? row.cell : local(Substitution::kFirstForm + form);
          passed[term.parent].push_back({cell, term.coefficient, writer});
        });
        if (!conditional.is_linear()) log_scales.push_back({local(Substitution::kLogScale), 1});
      }
      for (const Row& row : rows_) {
        if (row.kind == Row::Kind::Sum && is_hub_[row.cell] == takes_hubs && !passed[row.cell].empty())
          schedule.add(row, std::move(passed[row.cell]));
      }
      if (takes_hubs && !log_scales.empty()) schedule.add({Substitution::kOuterCell}, log_scales);
      schedule.end_part(kStagesOfPart);
    }
  }

  const std::vector<Conditional>& conditionals_;
  std::vector<Row> rows_;  // these two are by coordinate
  std::vector<bool> is_hub_;
  int32_t cells_;
};

}  // namespace

DeviceMap rows_of(const TriangularMap& map, size_t dimension) {
  return MapRows(map, static_cast<int>(dimension)).run();
}

}  // namespace stanpede::inference
