#include "targets/gpu/runtime/chain_tables.hpp"

namespace stanpede::targets::gpu {
namespace {

int64_t room_for(const ChainTables::Table& table) {
  return in_whole_lines(table.entries * table.entry_bytes);
}

int64_t directory_bytes(size_t chains, size_t tables) {
  return bytes_of(2 * static_cast<int64_t>(chains * tables));
}

}  // namespace

void ChainTables::replace(int chain, std::vector<Table> tables) {
  tables.resize(chains_[chain].size());
  int64_t needed = 0;
  for (const Table& table : tables) needed += room_for(table);
  chains_[chain] = std::move(tables);
  if (memory_ && needed <= room_) return write(chain);
  room_ = in_whole_lines(needed + (needed / 4));
  memory_.reset();
  memory_ = driver_.allocate(in_whole_lines(directory_bytes(chains_.size(), chains_[chain].size())) +
                             (room_ * std::ssize(chains_)));
  for (int each = 0; each < std::ssize(chains_); ++each) write(each);
}

void ChainTables::write(int chain) {
  const std::vector<Table>& tables = chains_[chain];
  int64_t offset = in_whole_lines(directory_bytes(chains_.size(), tables.size())) + (room_ * chain);
  std::vector<int64_t> directory;
  for (const Table& table : tables) {
    directory.insert(directory.end(), {elements_in(offset), table.entries});
    if (table.start != nullptr && table.entries > 0)
      driver_.write(*memory_, offset, table.start, table.entries * table.entry_bytes);
    offset += room_for(table);
  }
  driver_.write(*memory_, directory_bytes(chain, tables.size()), directory.data(),
                directory_bytes(1, tables.size()));
}

}  // namespace stanpede::targets::gpu
