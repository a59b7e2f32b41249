#include "platform/thread_pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace stanpede {
namespace {

TEST(ThreadPool, KeepsEachIndexOnOneWorker) {
  ThreadPool pool(3);
  std::vector<std::thread::id> first(8), later(8);
  pool.run(8, [&](int index) { first[index] = std::this_thread::get_id(); });
  for (int count = 0; count <= 8; ++count)
    pool.run(count, [&](int index) { later[index] = std::this_thread::get_id(); });
  EXPECT_EQ(first, later);
  EXPECT_EQ(first[0], std::this_thread::get_id());
  EXPECT_NE(first[1], first[0]);
  EXPECT_EQ(first[4], first[1]);
}

TEST(ThreadPool, RethrowsTheLowestWorkersExceptionAndGoesOn) {
  ThreadPool pool(3);
  std::string thrown;
  try {
    pool.run(3, [](int index) {
      if (index > 0) throw std::runtime_error(std::to_string(index));
    });
  } catch (const std::runtime_error& error) {
    thrown = error.what();
  }
  EXPECT_EQ(thrown, "1");
  EXPECT_NO_THROW(pool.run(3, [](int) {}));
}

TEST(ThreadPool, DoesEachChunkOnce) {
  ThreadPool pool(3, ThreadPool::Cores::Spare);
  for (int chunks = 1; chunks <= ThreadPool::kMostChunks; ++chunks) {
    std::vector<int> times(chunks);
    pool.run_chunks(chunks, 1 + (chunks % pool.size()), [&](int chunk, int) { ++times[chunk]; });
    EXPECT_EQ(times, std::vector(chunks, 1));
  }
}

TEST(ThreadPool, FinishesItsBackgroundTaskBeforeItEnds) {
  std::atomic<int> sum = 0;
  ThreadPool(4).run_in_background([&](int worker) { sum += worker; });
  EXPECT_EQ(sum, 1 + 2 + 3);
}

}  // namespace
}  // namespace stanpede
