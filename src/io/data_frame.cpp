#include "io/data_frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

using Column = std::vector<double>;

// A column in doubt is a row label if it counts the rows, and otherwise holds values.
enum class Role : uint8_t { Values, InDoubt, RowLabel, Chain, Iteration };

// No variable of Stan's can have these names, but for those that count only in a file without settings.
Role role_of(const ChainFacts& facts, size_t column) {
  const std::vector<std::string>& names = *facts.columns;
  const std::string& name = names[column];
  if (name == ".chain" || name == "chain__") return Role::Chain;
  if (name == ".iteration" || name == "iter__") return Role::Iteration;
  if (name.empty() || name == ".draw" || name == "draw__" || name.starts_with("Unnamed: ") ||
      name.starts_with("..."))
    return Role::RowLabel;
  if (!facts.settings.empty()) return Role::Values;
  const size_t first = names.front().empty() ? 1 : 0;
  // What pandas's reset_index and R's read.csv call row numbers.
  if (column <= first && (name == "index" || name == "X")) return Role::InDoubt;
  // ArviZ and our own Fit.to_pandas begin with these.
  if (names.size() <= first + 2 || names[first] != "chain" || names[first + 1] != "draw") return Role::Values;
  return column == first ? Role::Chain : column == first + 1 ? Role::Iteration : Role::Values;
}

class HeldChain : public ChainReader {
 public:
  HeldChain(ChainFacts facts, std::shared_ptr<const std::vector<Column>> frame, std::vector<int> rows)
      : frame_(std::move(frame)), rows_(std::move(rows)) {
    facts_ = std::move(facts);
    facts_.draws = static_cast<int>(rows_.size());
  }

  void read_columns(std::span<const std::span<double>> columns) override {
    for (const std::span<double> values : columns) {
      const Column& whole = frame_->at(next_column_++);
      for (size_t draw = 0; draw < values.size(); ++draw) values[draw] = whole[rows_.at(draw)];
    }
  }

  void scan_column(size_t column, const std::function<void(double)>& take) const override {
    for (const int row : rows_) take(frame_->at(column)[row]);
  }

 private:
  std::shared_ptr<const std::vector<Column>> frame_;
  std::vector<int> rows_;
  size_t next_column_ = 0;
};

// They may start again with each chain, and skip the rows that thinning left out.
bool counts_rows(const Column& values) {
  if (values.size() < 3 || values[0] != std::floor(values[0])) return false;
  const double step = values[1] - values[0];
  if (step < 1 || step != std::floor(step) || values[2] != values[1] + step) return false;
  return std::ranges::adjacent_find(values, [&](double before, double after) {
           return after != before + step && (after != values[0] || before == after);
         }) == values.end();
}

void require_numbers(const Column& values, const std::string& column, const ChainFacts& facts) {
  const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (bad == values.end()) return;
  throw InputError(fmt::format("{}: draw {} has no number in the column {}", facts.name,
                               bad - values.begin() + 1, quote_briefly(column)));
}

}  // namespace

bool is_data_frame(const ChainFacts& facts) {
  for (size_t column = 0; column < facts.columns->size(); ++column) {
    if (role_of(facts, column) != Role::Values) return true;
  }
  return false;
}

ChainReaders split_data_frame(ChainReader& frame) {
  ChainFacts facts = frame.facts();
  std::vector<Column> all(frame.columns().size(), Column(frame.draws()));
  frame.read_columns(std::vector<std::span<double>>(all.begin(), all.end()));
  const auto kept = std::make_shared<std::vector<Column>>();
  std::vector<std::string> names;
  Column chains(frame.draws());
  Column iterations(frame.draws());
  for (size_t column = 0; column < all.size(); ++column) {
    Role role = role_of(facts, column);
    if (role == Role::InDoubt) role = counts_rows(all[column]) ? Role::RowLabel : Role::Values;
    if (role == Role::Values) {
      names.push_back(frame.columns()[column]);
      kept->push_back(std::move(all[column]));
    } else if (role != Role::RowLabel) {
      require_numbers(all[column], frame.columns()[column], facts);
      (role == Role::Chain ? chains : iterations) = std::move(all[column]);
    }
  }
  if (names.empty()) throw InputError(facts.name + ": its columns only number the draws");
  facts.columns = std::make_shared<std::vector<std::string>>(std::move(names));

  std::map<double, std::vector<int>> rows_of;
  for (int row = 0; row < frame.draws(); ++row) rows_of[chains[row]].push_back(row);
  if (rows_of.empty()) rows_of[0] = {};
  ChainReaders readers;
  for (auto& [chain, rows] : rows_of) {
    std::ranges::sort(rows, {}, [&](int row) { return std::pair(iterations[row], row); });
    if (rows_of.size() > 1) facts.settings["id"] = format_number(chain);
    readers.push_back(std::make_unique<HeldChain>(facts, kept, std::move(rows)));
    facts.cut_line = 0;
  }
  return readers;
}

}  // namespace stanpede::io
