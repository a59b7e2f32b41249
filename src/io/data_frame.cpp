#include "io/data_frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

using Column = std::vector<double>;

enum class Role : uint8_t { Values, RowLabel, Chain, Iteration };

// No variable of Stan's can have these names, but for the last two.
Role role_of(const ChainFacts& facts, size_t column) {
  const std::vector<std::string>& names = *facts.columns;
  const std::string& name = names[column];
  if (name == ".chain" || name == "chain__") return Role::Chain;
  if (name == ".iteration" || name == "iter__") return Role::Iteration;
  if (name.empty() || name == ".draw" || name == "draw__" || name.starts_with("Unnamed: ") ||
      name.starts_with("..."))
    return Role::RowLabel;
  // ArviZ and our own Fit.to_pandas begin with these. A file that Stan wrote has its settings too.
  const size_t first = names.front().empty() ? 1 : 0;
  if (!facts.settings.empty() || names.size() <= first + 2 || names[first] != "chain" ||
      names[first + 1] != "draw")
    return Role::Values;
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
    const Role role = role_of(facts, column);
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
