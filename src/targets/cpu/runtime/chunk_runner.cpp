#include "targets/cpu/runtime/chunk_runner.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "targets/cpu/codegen/regions.hpp"

namespace stanpede::targets::cpu {
namespace {

// Adding up more bytes of copies than this is worth sharing too.
constexpr size_t kManyBytes = 64 << 10;

template <typename Number>
void add_slice(const SharedSum& sum, const std::byte* copies, void* buffer, int64_t slice, int slices) {
  const Number* __restrict from = reinterpret_cast<const Number*>(copies + sum.place);
  Number* __restrict to = static_cast<Number*>(buffer) + sum.low;
  const int64_t end = sum.count * (slice + 1) / slices;
  for (int64_t k = sum.count * slice / slices; k < end; ++k) to[k] += from[k];
}

}  // namespace

std::optional<ir::Failure> Pieces::run(int map, const Word* words, const Deadline& deadline) {
  cut_ = &code_.cuts[map];
  entry_ = code_.entries[map];
  words_ = words;
  deadline_ = deadline;
  const int members = crew_.muster(cut_->pieces());
  while (members_.size() < crew_.most_members()) members_.emplace_back(code_);
  if (const size_t size = cut_->bytes * (members == 1 ? 1 : cut_->pieces()); size > copies_size_) {
    copies_ = RawMemory(size);
    copies_size_ = size;
  }
  return members == 1 ? run_alone() : run_together(members);
}

std::optional<ir::Failure> Pieces::run_alone() {
  for (int piece = 0; piece < cut_->pieces(); ++piece) {
    if (auto& failure = run_piece(piece, members_.front(), copies_of(0))) return std::move(failure);
    add_copies(copies_of(0), 0, 1);
  }
  return std::nullopt;
}

std::optional<ir::Failure> Pieces::run_together(int members) {
  crew_.run(cut_->pieces(), [this](int piece, int member) {
    try {
      if (auto& failure = run_piece(piece, members_[member], copies_of(piece)))
        outcomes_[piece].failure = std::move(failure);
    } catch (...) {
      outcomes_[piece].error = std::current_exception();
    }
  });
  Outcome first;
  for (int piece = cut_->pieces(); piece-- > 0;) {
    if (outcomes_[piece].failure || outcomes_[piece].error) first = std::exchange(outcomes_[piece], {});
  }
  if (first.error) std::rethrow_exception(first.error);
  if (first.failure) return std::move(first.failure);

  const int slices = cut_->bytes * cut_->pieces() > kManyBytes ? members : 1;
  const auto add_all = [this, slices](int slice, int /*member*/) {
    for (int piece = 0; piece < cut_->pieces(); ++piece) add_copies(copies_of(piece), slice, slices);
  };
  slices == 1 ? add_all(0, 0) : crew_.run(slices, add_all);
  return std::nullopt;
}

std::optional<ir::Failure>& Pieces::run_piece(int piece, Member& member, std::byte* copies) const {
  for (const SharedSum& sum : cut_->sums)
    std::memset(copies + sum.place, 0, sum.count * element_size(sum.scalar));
  const int first = piece * cut_->piece_length;
  member.host.set_rows(first, std::min(cut_->piece_length, cut_->rows - first));
  member.host.run(entry_, code_.constants, member.arena.data(), words_, copies, member.runtime, deadline_);
  return member.runtime.failure;
}

void Pieces::add_copies(const std::byte* copies, int slice, int slices) const {
  const Word* buffer = words_;
  for (const SharedSum& sum : cut_->sums) {
    const auto add = sum.scalar == ir::Scalar::F64 ? add_slice<double> : add_slice<uint32_t>;
    add(sum, copies, buffer++->address, slice, slices);
  }
}

}  // namespace stanpede::targets::cpu
