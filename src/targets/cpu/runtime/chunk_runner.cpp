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
void add_stripe(const PrivatisedSum& sum, const std::byte* copies, void* buffer, int64_t stripe,
                int stripes) {
  const Number* __restrict from = reinterpret_cast<const Number*>(copies + sum.place);
  Number* __restrict to = static_cast<Number*>(buffer) + sum.low;
  const int64_t end = sum.count * (stripe + 1) / stripes;
  for (int64_t k = sum.count * stripe / stripes; k < end; ++k) to[k] += from[k];
}

}  // namespace

std::optional<ir::Failure> ChunkRunner::run(int map, const Word* words, const Deadline& deadline) {
  chunking_ = &code_.chunkings[map];
  entry_ = code_.entries[map];
  words_ = words;
  deadline_ = deadline;
  const int workers = budget_.allot_workers(pool_, chunking_->chunks());
  while (workers_.size() < pool_.size()) workers_.emplace_back(code_);
  if (const size_t size = chunking_->bytes * (workers == 1 ? 1 : chunking_->chunks()); size > copies_size_) {
    copies_ = RawMemory(size);
    copies_size_ = size;
  }
  return workers == 1 ? run_alone() : run_together(workers);
}

void ChunkRunner::run_parts(int count, const std::function<void(int)>& task) {
  pool_.run_chunks(count, budget_.allot_workers(pool_, count), [&](int part, int /*worker*/) {
    try {
      task(part);
    } catch (...) {
      outcomes_[part].error = std::current_exception();
    }
  });
  if (const Outcome first = take_first_outcome(count); first.error) std::rethrow_exception(first.error);
}

ChunkRunner::Outcome ChunkRunner::take_first_outcome(int chunks) {
  Outcome first;
  for (int chunk = chunks; chunk-- > 0;) {
    if (outcomes_[chunk].failure || outcomes_[chunk].error) first = std::exchange(outcomes_[chunk], {});
  }
  return first;
}

std::optional<ir::Failure> ChunkRunner::run_alone() {
  for (int chunk = 0; chunk < chunking_->chunks(); ++chunk) {
    if (auto& failure = run_chunk(chunk, workers_.front(), copies_of(0))) return std::move(failure);
    add_copies(copies_of(0), 0, 1);
  }
  return std::nullopt;
}

std::optional<ir::Failure> ChunkRunner::run_together(int workers) {
  pool_.run_chunks(chunking_->chunks(), workers, [this](int chunk, int worker) {
    try {
      if (auto& failure = run_chunk(chunk, workers_[worker], copies_of(chunk)))
        outcomes_[chunk].failure = std::move(failure);
    } catch (...) {
      outcomes_[chunk].error = std::current_exception();
    }
  });
  Outcome first = take_first_outcome(chunking_->chunks());
  if (first.error) std::rethrow_exception(first.error);
  if (first.failure) return std::move(first.failure);

  const int stripes = chunking_->bytes * chunking_->chunks() > kManyBytes ? workers : 1;
  const auto add_all = [this, stripes](int stripe, int /*worker*/) {
    for (int chunk = 0; chunk < chunking_->chunks(); ++chunk) add_copies(copies_of(chunk), stripe, stripes);
  };
  stripes == 1 ? add_all(0, 0) : pool_.run_chunks(stripes, workers, add_all);
  return std::nullopt;
}

std::optional<ir::Failure>& ChunkRunner::run_chunk(int chunk, Worker& worker, std::byte* copies) const {
  for (const PrivatisedSum& sum : chunking_->sums)
    std::memset(copies + sum.place, 0, sum.count * element_size(sum.scalar));
  const int first = chunk * chunking_->chunk_length;
  worker.host.set_chunk(first, std::min(chunking_->chunk_length, chunking_->trip_count - first));
  worker.host.run(entry_, code_.constants, worker.arena.data(), words_, copies, worker.runtime, deadline_);
  return worker.runtime.failure;
}

void ChunkRunner::add_copies(const std::byte* copies, int stripe, int stripes) const {
  const Word* buffer = words_;
  for (const PrivatisedSum& sum : chunking_->sums) {
    const auto add = sum.scalar == ir::Scalar::F64   ? add_stripe<double>
                     : sum.scalar == ir::Scalar::F32 ? add_stripe<float>
                                                     : add_stripe<uint32_t>;
    add(sum, copies, buffer++->address, stripe, stripes);
  }
}

}  // namespace stanpede::targets::cpu
