// Some tables for each chain, in one buffer of the device's that grows as they do. It starts with a
// directory, which has two 64-bit integers for each table of each chain: the element at which it starts, and
// its entries.
#pragma once

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

class ChainTables {
 public:
  struct Table {
    template <typename Entry>
    static Table of(const std::vector<Entry>& values) {
      return {values.data(), std::ssize(values), sizeof(Entry)};
    }

    const void* start = nullptr;  // null if only the kernels write it
    int64_t entries = 0;
    int64_t entry_bytes = kElementBytes;
  };

  // At first, each chain's `tables` are empty.
  ChainTables(Driver& driver, int chains, int tables)
      : driver_(driver), chains_(chains, std::vector<Table>(tables)) {}

  // What they point to must last until they are replaced. Tables that are left out become empty.
  void replace(int chain, std::vector<Table> tables);

  // Null at first. It is another whenever the room has grown.
  Memory* memory() const { return memory_.get(); }
  int64_t room() const { return room_; }

 private:
  void write(int chain);

  Driver& driver_;
  std::vector<std::vector<Table>> chains_;
  int64_t room_ = 0;  // bytes for each chain
  std::unique_ptr<Memory> memory_;
};

}  // namespace stanpede::targets::gpu
