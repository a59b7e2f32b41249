// Runs the pieces of a Map that has been cut, on as many threads as are to spare.
#pragma once

#include <deque>
#include <vector>

#include "platform/crew.hpp"
#include "targets/cpu/passes/chunking.hpp"
#include "targets/cpu/runtime/host.hpp"

namespace stanpede::targets::cpu {

// What the pieces of a program's Maps need.
struct PieceCode {
  std::vector<Cut> cuts;
  // For each cut. Its `in` is the address of each sum's buffer and then the Map's inputs, and its `out` is
  // the piece's copies.
  std::vector<Entry> entries;
  std::span<const Request> requests;
  const std::byte* constants = nullptr;
  size_t arena_size = 0;
};

class Pieces {
 public:
  Pieces(const PieceCode& code, int cores) : code_(code), crew_(cores) {}

  // Gives the failure of the first piece that fails.
  std::optional<ir::Failure> run(int map, const Word* words, const Deadline& deadline);

 private:
  struct Member {
    explicit Member(const PieceCode& code) : host(code.requests), arena(code.arena_size) {}
    Host host;
    RawMemory arena;
    ir::Runtime runtime;
  };

  struct Outcome {
    std::optional<ir::Failure> failure;
    std::exception_ptr error;
  };

  std::optional<ir::Failure> run_alone();
  std::optional<ir::Failure> run_together(int members);
  std::byte* copies_of(int piece) const { return copies_.data() + (piece * cut_->bytes); }
  std::optional<ir::Failure>& run_piece(int piece, Member& member, std::byte* copies) const;
  void add_copies(const std::byte* copies, int slice, int slices) const;

  const PieceCode& code_;
  std::deque<Member> members_;
  RawMemory copies_;
  size_t copies_size_ = 0;
  std::vector<Outcome> outcomes_{Crew::kMostPieces};
  // Of the Map that is running.
  const Cut* cut_ = nullptr;
  Entry entry_ = nullptr;
  const Word* words_ = nullptr;
  Deadline deadline_;
  Crew crew_;
};

}  // namespace stanpede::targets::cpu
