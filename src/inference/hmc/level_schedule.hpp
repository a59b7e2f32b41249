// Lays out the rows of a substitution for a device. See Note [Level scheduling].
#pragma once

#include <span>

#include "density/device_map.hpp"

namespace stanpede::inference {

class LevelSchedule {
 public:
  static constexpr int kNoRow = -1;

  struct Operand {
    int32_t cell;
    double coefficient;
    int row = kNoRow;  // that writes the cell, if any does
    int form = 0;
  };

  // The cells from `cells` on are free for partial sums.
  explicit LevelSchedule(int32_t cells) : cells_(cells) {}

  // Gives the row's number. Too many operands are first summed in rows of their own.
  int add(Substitution::Row row, std::vector<Operand> operands);

  // Lays out the rows since the last call in up to so many stages, which end before any later row begins.
  void end_part(int most_stages);

  int32_t cells() const { return cells_; }
  Substitution take_result() { return std::move(result_); }

 private:
  struct Entry {
    Substitution::Row row;
    std::vector<Operand> operands;
    int level;
  };

  class Components;
  using Levels = std::span<const std::vector<int>>;

  int level_after(const Operand& operand) const;
  void shorten(std::vector<Operand>& operands);
  void add_stage(Levels levels, Components& components);
  void add_level(std::span<const int> entries);

  int32_t cells_;
  int first_row_ = 0;           // of the present part
  std::vector<Entry> entries_;  // its rows
  Substitution result_;
};

}  // namespace stanpede::inference
