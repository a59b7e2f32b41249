// Threads that help one leader through pieces of work, for as long as cores are to spare.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <thread>

#include "platform/threads.hpp"

namespace stanpede {

// The crews of a process divide its cores among those of their leaders that are at work. A leader never waits
// for a helper to turn up, only for one to finish a piece. If other processes leave a helper short of time,
// it is sent away for a while.
class Crew {
 public:
  static constexpr int kMostPieces = 64;
  // It must not throw. The leader is member 0.
  using Work = std::function<void(int piece, int member)>;

  // `cores` is for the whole process.
  explicit Crew(int cores);
  Crew(const Crew&) = delete;
  ~Crew();

  // Settles and gives the number of members, for work of so many pieces.
  int muster(int pieces);
  // Any that was ever mustered may take a piece.
  int most_members() const { return static_cast<int>(helpers_.size()) + 1; }
  // Does each piece once. A member tends to get the same pieces each time, so their data stays in its cache.
  void run(int pieces, const Work& work);

 private:
  struct alignas(64) Helper {
    std::atomic<uint32_t> calls = 0;
    std::atomic<int> first_piece = 0;
    std::atomic<bool> starved = false;
    Thread thread;
  };

  void review(double now);
  int fair_share(double now) const;
  void serve(Helper& helper, int member);
  void take_pieces(int first, int member);

  int cores_;
  int allowed_ = 1;
  int members_ = 1;
  double next_review_ = 0;
  int limit_ = kMostPieces;  // lower for a while after a helper has starved
  double limit_ends_ = 0;
  double pause_ = 0;
  std::deque<Helper> helpers_;

  // Other leaders read these.
  std::atomic<double> last_seen_ = 0;
  std::atomic<std::thread::id> leader_;

  alignas(64) std::atomic<uint64_t> untaken_ = 0;  // a bit for each piece
  std::atomic<int> unfinished_ = 0;
  const Work* work_ = nullptr;
  std::atomic<bool> dismissed_ = false;
};

}  // namespace stanpede
