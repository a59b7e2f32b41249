#include "fitting/checkpoint/checkpoint_writer.hpp"

#include <algorithm>

namespace stanpede::fitting {
namespace {

// Checkpoints lie as far apart as the greater of these two allows, but not so far that a kill costs a minute.
constexpr double kPausePerCost = 150;
constexpr double kPausePerAge = 0.125;
constexpr double kLongestPause = 40;

// A younger run has too little to lose in a crash of the machine to wait for the disk.
constexpr double kAgeWorthSyncing = 45;

// A guess at the first one's cost.
constexpr double kSecondsPerChain = 2e-4;
constexpr double kSecondsPerCoordinate = 2e-7;

}  // namespace

CheckpointWriter::CheckpointWriter(FolderSink& sink, int chains, int dimension, double earlier_seconds)
    : sink_(sink),
      earlier_seconds_(earlier_seconds),
      cost_(chains * (kSecondsPerChain + dimension * kSecondsPerCoordinate)) {}

bool CheckpointWriter::is_due() {
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout)
    return false;
  wait();
  const double pause = std::max(kPausePerCost * cost_, kPausePerAge * run_seconds());
  if (since_due_.seconds() < std::min(pause, kLongestPause)) return false;
  since_due_ = {};
  return true;
}

// The rows that a checkpoint counts on reach the disk before it does.
void CheckpointWriter::save(const inference::StateSaver& save_state) {
  wait();
  std::vector<std::string> files = sink_.flush();
  const Archive archive = Archive::to_save(bytes_ + bytes_ / 8);
  save_state(archive);
  bytes_ = archive.size();
  cost_ = since_due_.seconds();
  const bool syncs = run_seconds() >= kAgeWorthSyncing;
  const auto write = std::make_shared<std::packaged_task<double()>>(
      [archive, syncs, files = std::move(files), path = sink_.folder().checkpoint_path()] {
        const Stopwatch writing;
        if (syncs) std::ranges::for_each(files, sync_file);
        replace_file(path, archive.take_bytes(), syncs ? Durability::Machine : Durability::Process);
        return writing.seconds();
      });
  writing_ = write->get_future();
  writer_ = Thread::start(Thread::kShallow, [write] { (*write)(); });
  if (!writer_) (*write)();
}

void CheckpointWriter::wait() {
  writer_ = {};
  if (writing_.valid()) cost_ += writing_.get();
}

}  // namespace stanpede::fitting
