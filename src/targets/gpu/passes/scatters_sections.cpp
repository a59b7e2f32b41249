#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/cost.hpp"
#include "analysis/nesting.hpp"
#include "targets/gpu/passes/scatters.hpp"
#include "targets/gpu/passes/sweeps.hpp"

namespace stanpede::targets::gpu {

using namespace ir;
using namespace analysis;
using namespace passes;

namespace {

constexpr int64_t kMostSumsInRegisters = 96;
constexpr int64_t kLargestSection = 1024;
// The work that a map may do before an inner one, which each of that one's iterations then repeats.
constexpr double kMostRepeatedWork = 100;
constexpr int kFewestRows = 256;
constexpr int kFewestRowsOfThread = 8;
constexpr int kPartialsOfThread = 32;
constexpr int kMostPartialsOfThread = 64;

using Maps = std::vector<const Stmt*>;

// The part of an accumulator that one iteration of a nest of maps adds to.
struct Section {
  Section(const Stmt& rows, const Maps& maps, Value* whole, const Maps& all_adds) : acc(whole) {
    std::ranges::copy_if(all_adds, std::back_inserter(adds),
                         [&](const Stmt* add) { return encloses(*maps.back(), add->parent); });
    for (int axis = 0; axis < acc->type.rank; ++axis) {
      const auto map = std::ranges::find_if(maps, [&](const Stmt* some) {
        return *MapOp(*some).trip_count()->as_int() <= *acc->shape[axis]->as_int() &&
               std::ranges::all_of(adds, [&](const Stmt* add) {
                 return AddToOp(*add).indexes()[axis] == MapOp(*some).index();
               });
      });
      levels.push_back(map == maps.end() ? kOwn : static_cast<int>(map - maps.begin()));
    }
    for (const Value* size : own(acc->shape)) elements *= *size->as_int();
    for (const Stmt* add : adds) {
      const Values indexes = own(AddToOp(*add).indexes());
      for (Value* index : indexes) varies_by_row |= !row_values_behind(rows, index).empty();
      has_fixed_places &= offset_of(indexes) >= 0;
      offsets.push_back(offset_of(indexes));
    }
    if (!has_fixed_places) {
      offsets.resize(std::min(elements, kLargestSection + 1));
      std::iota(offsets.begin(), offsets.end(), 0);
    }
    std::ranges::sort(offsets);
    offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  }

  // Of a value for each axis, those for the axes that the maps leave to the section.
  Values own(const Values& all) const {
    Values some;
    for (size_t axis = 0; axis < all.size(); ++axis) {
      if (levels[axis] == kOwn) some.push_back(all[axis]);
    }
    return some;
  }

  // Negative unless the indexes are constants within the section.
  int offset_of(const Values& indexes) const {
    const Values dims = own(acc->shape);
    int offset = 0;
    for (size_t k = 0; k < dims.size(); ++k) {
      const int index = indexes[k]->as_int().value_or(-1);
      if (index < 0 || index >= *dims[k]->as_int()) return -1;
      offset = (offset * *dims[k]->as_int()) + index;
    }
    return offset;
  }

  bool is_cut_by(size_t level) const { return std::ranges::count(levels, level) > 0; }
  // A row that looks its element up reaches few of a large section's, which `sum_by_keys` does better.
  bool suits_a_thread() const { return elements > 0 && (!varies_by_row || elements <= kFewPrivateSums); }

  static constexpr int kOwn = -1;

  Value* acc;
  Maps adds;
  std::vector<int> levels;  // for each axis, the map whose counter is its index
  int64_t elements = 1;
  bool varies_by_row = false;
  bool has_fixed_places = true;
  std::vector<int> offsets;  // of the elements that may be added to
};

std::vector<Section> sections_of(const Stmt& rows, const Sweep& sweep) {
  std::vector<Section> sections;
  for (const Scatter& scatter : scatters_of(const_cast<Stmt&>(rows))) {
    Maps adds;
    std::ranges::copy_if(scatter.adds, std::back_inserter(adds),
                         [&](const Stmt* add) { return std::ranges::count(sweep.adds, add) > 0; });
    if (adds.empty()) continue;
    if (Section section(rows, sweep.maps, scatter.acc, adds); !section.adds.empty())
      sections.push_back(std::move(section));
  }
  return sections;
}

int64_t sums_of(const std::vector<Section>& sections) {
  int64_t sums = 0;
  for (const Section& section : sections) sums += std::ssize(section.offsets);
  return sums;
}

// Finds the nests in which a thread's sums are few enough.
class Planner {
 public:
  explicit Planner(const Stmt& rows) : rows_(rows) {
    Sweep all;
    for (const Scatter& scatter : scatters_of(const_cast<Stmt&>(rows))) {
      if (!scatter.acc->is_real() || constant_size(scatter.acc).value_or(INT32_MAX) >= INT32_MAX ||
          is_conflict_free(rows, scatter))
        continue;
      all.adds.insert(all.adds.end(), scatter.adds.begin(), scatter.adds.end());
    }
    int64_t relieved = 0;  // the sums that the rows would no longer keep
    std::vector<Sweep> outermost;
    walk(rows.body(), [&](const Stmt& inner) {
      if (enclosing_loop(inner.parent) != &rows) return;
      if (const std::optional<Sweep> sweep = within(all, inner)) {
        outermost.push_back(*sweep);
        for (const Section& section : sections_of(rows, *sweep))
          relieved += section.is_cut_by(0) ? std::ssize(section.offsets) * sweep->width() : 0;
      }
    });
    if (relieved <= kMostSumsInRegisters) return;
    for (const Sweep& sweep : outermost) descend(sweep);
  }

  std::vector<Sweep> sweeps;

 private:
  // The sweep one map further in, if that cuts some section. It takes along the additions to others, so that
  // the map's work is not done twice.
  std::optional<Sweep> within(const Sweep& outer, const Stmt& map) const {
    if (!is_map_of_constant_size(map)) return std::nullopt;
    Sweep sweep = outer;
    sweep.maps.push_back(&map);
    if (sweep.width() > INT32_MAX / (2 * kLargestSection)) return std::nullopt;
    const std::vector<Section> sections = sections_of(rows_, sweep);
    sweep.adds.clear();
    bool cuts = false;
    for (const Section& section : sections) {
      if (!section.suits_a_thread() &&
          !(section.is_cut_by(outer.maps.size()) && can_be_cut_further(sweep, section)))
        continue;
      cuts |= section.is_cut_by(outer.maps.size());
      sweep.adds.insert(sweep.adds.end(), section.adds.begin(), section.adds.end());
    }
    return cuts && elements_stored_for(rows_, sweep) ? std::optional(sweep) : std::nullopt;
  }

  bool can_be_cut_further(Sweep sweep, const Section& section) const {
    sweep.adds = section.adds;
    return std::ranges::any_of(sweep.maps.back()->body().stmts,
                               [&](const Stmt* inner) { return within(sweep, *inner).has_value(); });
  }

  void descend(Sweep sweep) {
    double before = 0;
    for (const Stmt* inner : sweep.maps.back()->body().stmts) {
      const std::vector<Section> sections = sections_of(rows_, sweep);
      if (before > kMostRepeatedWork || (sums_of(sections) <= kMostSumsInRegisters &&
                                         std::ranges::all_of(sections, &Section::suits_a_thread)))
        break;
      if (const std::optional<Sweep> deeper = within(sweep, *inner)) {
        descend(*deeper);
        std::erase_if(sweep.adds, [&](const Stmt* add) { return std::ranges::count(deeper->adds, add) > 0; });
      } else {
        before += cost_of(*inner);
      }
    }
    const std::vector<Section> sections = sections_of(rows_, sweep);
    sweep.adds.clear();
    for (const Section& section : sections) {
      if (section.suits_a_thread() && std::ssize(section.offsets) <= kLargestSection)
        sweep.adds.insert(sweep.adds.end(), section.adds.begin(), section.adds.end());
    }
    if (!sweep.adds.empty()) sweeps.push_back(std::move(sweep));
  }

  const Stmt& rows_;
};

// Each iteration of a sweep has so many rows of sums that are yet to be added up. They may lie flat.
struct Partials {
  Value* array;
  int rows;
  int columns;
};

class SectionSummer : public SweepMover {
 public:
  explicit SectionSummer(int grid_threads) : SweepMover(kFewestRows), grid_threads_(grid_threads) {}

 private:
  std::vector<Sweep> choose(const Stmt& rows) override { return Planner(rows).sweeps; }

  // Among how many threads the rows of each iteration are shared. Threads with many sums leave room for
  // fewer.
  int shares_of(const Stmt& rows, const Sweep& sweep, int64_t sums) const {
    const int64_t wanted = int64_t{grid_threads_} * groups_of_unit_for(sums) / sweep.width();
    const int shares = static_cast<int>(
        std::clamp<int64_t>(wanted, 1, *MapOp(rows).trip_count()->as_int() / kFewestRowsOfThread));
    // Whole batches, in each round of adding up their sums.
    int unit = 1;
    while (shares / unit > kMostPartialsOfThread) unit *= kPartialsOfThread;
    return shares - (shares % unit);
  }

  void build_sweep(const Stmt& rows, const Sweep& sweep, size_t /*place*/) override {
    Builder& b = builder();
    const std::vector<Section> sections = sections_of(rows, sweep);
    const int shares = shares_of(rows, sweep, sums_of(sections));
    const Values dims = concat(get(sweep.trip_counts()), {b.integer(shares)});
    Value* sums = b.map(b.integer(static_cast<int>(sweep.width() * shares)), [&](Value* thread) {
      const Values at = unflattened(thread, dims);
      return Values{b.pack(sum_share(rows, sweep, sections, slice(at, 0, 1), at.back(), shares))};
    })[0];
    Partials partials{sums, shares, static_cast<int>(sums_of(sections))};
    while (partials.rows > kMostPartialsOfThread)
      partials = summed_in_batches(partials, static_cast<int>(sweep.width()));
    int first = 0;
    for (const Section& section : sections) {
      add_partials(sweep, section, partials, first);
      first += static_cast<int>(section.offsets.size());
    }
  }

  // Gives a sum for each offset of each section. The shares' rows are interleaved, so
  // that neighbouring threads read neighbouring rows.
  Values sum_share(const Stmt& rows, const Sweep& sweep, const std::vector<Section>& sections,
                   const Values& indexes, Value* share, int shares) {
    Builder& b = builder();
    // An element that the program names has a sum of its own, which is sure to stay in a register.
    std::map<std::pair<const Section*, int>, Value*> sums;
    for (const Section& section : sections) {
      Value* zero = b.real(0);
      for (const int offset : section.has_fixed_places ? section.offsets : std::vector{0})
        sums[{&section, offset}] =
            b.new_acc(section.has_fixed_places ? zero : b.fill(zero, get(section.own(section.acc->shape))));
    }
    Value* stride = b.integer(shares);
    Value* left = b.sub(get(MapOp(rows).trip_count()), share);
    b.loop(b.div(b.add(left, b.integer(shares - 1)), stride), {}, [&](Value* step, const Values&) {
      replay_if_reached(rows, sweep, b.add(b.mul(step, stride), share), indexes, [&](AddToOp add) {
        const Section& section = *std::ranges::find(sections, add.acc(), &Section::acc);
        const Values own = section.own(add.indexes());
        const bool is_fixed = section.has_fixed_places;
        b.add_to(sums[{&section, is_fixed ? section.offset_of(own) : 0}], is_fixed ? Values{} : get(own),
                 get(add.value()));
      });
      return Values{};
    });
    Values totals;
    for (const Section& section : sections) {
      Value* array = section.has_fixed_places ? nullptr : b.freeze(sums[{&section, 0}]);
      for (const int offset : section.offsets) {
        totals.push_back(
            array == nullptr
                ? b.freeze(sums[{&section, offset}])
                : b.index(array, unflattened(b.integer(offset), get(section.own(section.acc->shape)))));
      }
    }
    return totals;
  }

  Value* sum_of_rows(const Partials& partials, Value* batch, int length, Value* column) {
    Builder& b = builder();
    Value* first = b.mul(batch, b.integer(length));
    return b.sum(partials.array->type.scalar, {b.integer(length)}, [&](const Values& step) {
      Value* row = b.add(first, step[0]);
      if (partials.array->type.rank == 2) return b.index(partials.array, {row, column});
      return b.index(partials.array, {b.add(b.mul(row, b.integer(partials.columns)), column)});
    });
  }

  // One flat map, so that neighbouring threads read neighbouring sums.
  Partials summed_in_batches(const Partials& partials, int width) {
    Builder& b = builder();
    const int rows = partials.rows / kPartialsOfThread;
    const Values dims = {b.integer(width * rows), b.integer(partials.columns)};
    Value* flat = b.tabulate({b.mul(dims[0], dims[1])}, [&](const Values& offset) {
      const Values at = unflattened(offset[0], dims);
      return sum_of_rows(partials, at[0], kPartialsOfThread, at[1]);
    });
    return {flat, rows, partials.columns};
  }

  // The section has the columns from `first` on.
  void add_partials(const Sweep& sweep, const Section& section, const Partials& partials, int first) {
    Builder& b = builder();
    const int width = static_cast<int>(sweep.width());
    const int count = static_cast<int>(section.offsets.size());
    Value* offsets = count == section.elements ? nullptr : table(section.offsets);
    b.for_each({b.integer(width * count)}, [&](const Values& flat) {
      const Values at = unflattened(flat[0], {b.integer(width), b.integer(count)});
      Value* sum = sum_of_rows(partials, at[0], partials.rows, b.add(at[1], b.integer(first)));
      const Values counters = unflattened(at[0], get(sweep.trip_counts()));
      const Values own = unflattened(offsets != nullptr ? b.index(offsets, {at[1]}) : at[1],
                                     get(section.own(section.acc->shape)));
      Values indexes;
      auto next = own.begin();
      for (const int level : section.levels)
        indexes.push_back(level == Section::kOwn ? *next++ : counters[level]);
      b.add_to(get(section.acc), indexes, sum);
    });
  }

  int grid_threads_;
};

}  // namespace

std::optional<Program> sum_by_sections(const Program& program, int grid_threads) {
  return SectionSummer(grid_threads).try_run(program);
}

}  // namespace stanpede::targets::gpu
