#include "targets/gpu/runtime/device_metrics.hpp"

#include <algorithm>
#include <utility>

namespace stanpede::targets::gpu {
namespace {

using Table = ChainTables::Table;

std::vector<Table> tables_of(const DeviceMap* map) {
  if (map == nullptr) return {};
  std::vector<Table> tables;
  for (const Substitution* way : {&map->forward, &map->back}) {
    tables.insert(tables.end(), {Table::of(way->stages), Table::of(way->groups), Table::of(way->levels),
                                 Table::of(way->rows), Table::of(way->terms), Table::of(way->coefficients)});
  }
  tables.push_back({.entries = map->cells});
  return tables;
}

std::vector<Table> tables_of(const LowRankPart* part, int pieces) {
  if (part == nullptr) return {};
  return {Table::of(part->directions),
          Table::of(part->stretches),
          {.entries = std::ssize(part->stretches) * pieces}};
}

void cover(const Substitution& way, std::vector<int>& groups) {
  groups.resize(std::max(groups.size(), way.stages.size() - 1));
  for (size_t stage = 0; stage + 1 < way.stages.size(); ++stage)
    groups[stage] = std::max(groups[stage], way.stages[stage + 1] - way.stages[stage]);
}

}  // namespace

DeviceMetrics::DeviceMetrics(Driver& driver, const RegionCode& region, const LeapfrogLayout& layout,
                             Memory* results, Memory* points, Memory* trajectories)
    : driver_(driver),
      region_(region),
      layout_(layout),
      metric_layout_(layout.dimension, driver.machine()),
      results_(results),
      points_(points),
      trajectories_(trajectories),
      maps_(layout.slots),
      low_rank_parts_(layout.slots),
      map_tables_(driver, layout.slots, kMapTables),
      low_rank_tables_(driver, layout.slots, kLowRankTables) {}

bool DeviceMetrics::follow(const LeapfrogOrder& order) {
  const bool has_new_map = std::exchange(maps_[order.chain], order.map) != order.map;
  const bool has_new_part = std::exchange(low_rank_parts_[order.chain], order.low_rank) != order.low_rank;
  if (!has_new_map && !has_new_part) return false;
  if (!module_) module_ = driver_.compile(metric_source(layout_, region_, driver_.machine()));
  if (has_new_map) map_tables_.replace(order.chain, tables_of(order.map.get()));
  if (has_new_part)
    low_rank_tables_.replace(order.chain, tables_of(order.low_rank.get(), metric_layout_.pieces));
  const Shape before = std::exchange(shape_, shape());
  return shape_ != before;
}

DeviceMetrics::Shape DeviceMetrics::shape() const {
  Shape shape{.room = {map_tables_.room(), low_rank_tables_.room()}};
  for (const auto& map : maps_) {
    if (!map) continue;
    cover(map->forward, shape.forward_groups);
    cover(map->back, shape.back_groups);
  }
  for (const auto& part : low_rank_parts_) {
    if (part) shape.rank = std::max(shape.rank, static_cast<int>(part->stretches.size()));
  }
  return shape;
}

Launch DeviceMetrics::launch(std::string kernel, const ChainTables& tables, int count, int groups) const {
  return {.module = module_.get(),
          .kernel = std::move(kernel),
          .arguments = {results_, trajectories_, tables.memory(), points_},
          .groups = {count, groups},
          .threads = {1, metric_layout_.thread_count}};
}

std::vector<Launch> DeviceMetrics::before_gradient(int count) const {
  std::vector<Launch> launches;
  if (shape_.rank > 0) {
    launches = {launch("project_momentum", low_rank_tables_, count, shape_.rank * metric_layout_.pieces),
                launch("correct_point", low_rank_tables_, count, metric_layout_.correcting_groups)};
  }
  for (size_t stage = 0; stage < shape_.forward_groups.size(); ++stage) {
    launches.push_back(
        launch("forward" + std::to_string(stage), map_tables_, count, shape_.forward_groups[stage]));
  }
  return launches;
}

std::vector<Launch> DeviceMetrics::after_gradient(int count) const {
  std::vector<Launch> launches;
  for (size_t stage = 0; stage < shape_.back_groups.size(); ++stage)
    launches.push_back(launch("back" + std::to_string(stage), map_tables_, count, shape_.back_groups[stage]));
  if (shape_.rank > 0) {
    launches.push_back(
        launch("project_gradient", low_rank_tables_, count, shape_.rank * metric_layout_.pieces));
    launches.push_back(launch("correct_gradient", low_rank_tables_, count, metric_layout_.correcting_groups));
  }
  return launches;
}

}  // namespace stanpede::targets::gpu
