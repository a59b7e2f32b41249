#include "inference/hmc/level_schedule.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

namespace stanpede::inference {
namespace {

constexpr size_t kMostTerms = Substitution::kMostTerms;

// That a group takes at once. A device with other groups gets the same sums.
constexpr int kRowsAtOnce = 256;
// A further kernel takes as long as so many levels.
constexpr int kLevelsOfLaunch = 4;
// Rows crowd into some levels, so a group is filled only for one in so many.
constexpr int kLevelsForEachFull = 3;

}  // namespace

// The sets of a stage's rows that depend on one another.
class LevelSchedule::Components {
 public:
  explicit Components(const LevelSchedule& schedule)
      : schedule_(schedule), leaders_(schedule.entries_.size()), sizes_(leaders_.size()) {}

  // Takes the stage's levels in turn. Gives the size of the largest component that this one adds to.
  int join(std::span<const int> level, int first_level) {
    int largest = 0;
    for (const int entry : level) {
      leaders_[entry] = entry;
      sizes_[entry] = 1;
      for (const Operand& operand : schedule_.entries_[entry].operands) {
        if (schedule_.level_after(operand) > first_level) merge(entry, operand.row - schedule_.first_row_);
      }
      largest = std::max(largest, size_of(entry));
    }
    return largest;
  }

  int leader_of(int entry) {
    while (leaders_[entry] != entry) entry = leaders_[entry] = leaders_[leaders_[entry]];
    return entry;
  }
  int size_of(int entry) { return sizes_[leader_of(entry)]; }

 private:
  void merge(int one, int other) {
    const auto [first, second] = std::minmax({leader_of(one), leader_of(other)});
    if (first == second) return;
    leaders_[second] = first;
    sizes_[first] += sizes_[second];
  }

  const LevelSchedule& schedule_;
  std::vector<int> leaders_;
  std::vector<int> sizes_;
};

int LevelSchedule::add(Substitution::Row row, std::vector<Operand> operands) {
  while (operands.size() > kMostTerms) shorten(operands);
  int level = 0;
  for (const Operand& operand : operands) level = std::max(level, level_after(operand));
  entries_.push_back({row, std::move(operands), level});
  return first_row_ + static_cast<int>(entries_.size()) - 1;
}

int LevelSchedule::level_after(const Operand& operand) const {
  return operand.row < first_row_ ? 0 : entries_[operand.row - first_row_].level + 1;
}

// Sums some operands of the commonest form. It takes those that are ready first, so that the row is not held
// up.
void LevelSchedule::shorten(std::vector<Operand>& operands) {
  std::array<size_t, 1 << Substitution::kFormBits> counts = {};
  for (const Operand& operand : operands) ++counts[operand.form];
  const auto form = static_cast<int>(std::ranges::max_element(counts) - counts.begin());
  std::ranges::sort(operands, {}, [&](const Operand& operand) {
    return std::tuple(operand.form != form, level_after(operand), operand.cell);
  });
  std::vector<Operand> shorter;
  std::span<Operand> left = operands;
  int first_ready = 0;
  for (size_t alike = counts[form]; alike > 1 && shorter.size() + left.size() > kMostTerms;) {
    const size_t count = std::min({kMostTerms, alike, shorter.size() + left.size() + 1 - kMostTerms});
    const int ready = level_after(left[count - 1]);
    if (shorter.empty()) first_ready = ready;
    if (ready > first_ready) break;
    std::vector<Operand> summed(left.begin(), left.first(count).end());
    for (Operand& operand : summed) operand.form = 0;
    const int32_t cell = cells_++;
    shorter.push_back({cell, 1, add({cell}, std::move(summed)), form});
    left = left.subspan(count);
    alike -= count;
  }
  shorter.insert(shorter.end(), left.begin(), left.end());
  operands = std::move(shorter);
}

// A stage ends before the level that would leave one group with too many rows.
void LevelSchedule::end_part(int most_stages) {
  std::vector<std::vector<int>> levels;
  for (int entry = 0; entry < std::ssize(entries_); ++entry) {
    if (entries_[entry].level == std::ssize(levels)) levels.emplace_back();
    levels[entries_[entry].level].push_back(entry);
  }
  Components components(*this);
  for (int first = 0, end = 0; first < std::ssize(levels); first = end) {
    const bool is_last = --most_stages == 0;
    while (end < std::ssize(levels) &&
           (is_last || components.join(levels[end], first) <= kRowsAtOnce * (end - first + kLevelsOfLaunch)))
      ++end;
    for (int level = first; level < end; ++level) components.join(levels[level], first);
    add_stage(Levels(levels).subspan(first, end - first), components);
  }
  first_row_ += static_cast<int>(entries_.size());
  entries_.clear();
}

void LevelSchedule::add_stage(Levels levels, Components& components) {
  const int room = kRowsAtOnce * std::max(1, static_cast<int>(levels.size()) / kLevelsForEachFull);
  constexpr int kNoGroup = -1;
  std::vector<int> group_of(entries_.size(), kNoGroup);  // by leader
  std::vector<std::map<size_t, std::vector<int>>> groups;
  int filled = room;
  for (size_t level = 0; level < levels.size(); ++level) {
    for (const int entry : levels[level]) {
      int& group = group_of[components.leader_of(entry)];
      if (group == kNoGroup) {
        if ((filled += components.size_of(entry)) > room) {
          groups.emplace_back();
          filled = components.size_of(entry);
        }
        group = static_cast<int>(groups.size()) - 1;
      }
      groups[group][level].push_back(entry);
    }
  }
  for (const auto& group : groups) {
    for (const auto& [level, entries] : group) add_level(entries);
    result_.groups.push_back(static_cast<int32_t>(result_.levels.size()));
  }
  result_.stages.push_back(static_cast<int32_t>(result_.groups.size()) - 1);
}

void LevelSchedule::add_level(std::span<const int> entries) {
  size_t terms = 0;
  for (const int entry : entries) terms = std::max(terms, entries_[entry].operands.size());
  result_.levels.push_back({.first_row = static_cast<int32_t>(result_.rows.size()),
                            .rows = static_cast<int32_t>(entries.size()),
                            .first_term = static_cast<int32_t>(result_.terms.size()),
                            .terms = static_cast<int32_t>(terms)});
  for (const int entry : entries) result_.rows.push_back(entries_[entry].row);
  for (size_t k = 0; k < terms; ++k) {
    for (const int entry : entries) {
      const std::vector<Operand>& operands = entries_[entry].operands;
      const Operand operand = k < operands.size() ? operands[k] : Operand{Substitution::kOuterCell, 0};
      result_.terms.push_back((operand.cell * (1 << Substitution::kFormBits)) + operand.form);
      result_.coefficients.push_back(operand.coefficient);
    }
  }
}

}  // namespace stanpede::inference
