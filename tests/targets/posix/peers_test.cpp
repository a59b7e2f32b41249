// Processes that share a machine. Each peer is a copy of this process, with a folder of its own to meet in.
#include "platform/peers.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "io/scratch_folder.hpp"
#include "platform/cache.hpp"
#include "platform/threads.hpp"
#include "support/stopwatch.hpp"

namespace stanpede {
namespace {

using namespace std::chrono_literals;

struct Shared {
  std::atomic<int> count;
  std::atomic<int> holder;
  std::atomic<int> compilations;
};

// False if it has not come true in far more time than it needs.
bool comes_true(const std::function<bool()>& condition) {
  for (const Stopwatch waiting; waiting.seconds() < 60; std::this_thread::sleep_for(1ms)) {
    if (condition()) return true;
  }
  return false;
}

class Peers : public testing::Test {
 protected:
  ~Peers() override { munmap(&shared, sizeof shared); }

  pid_t start(const std::function<bool()>& work) {
    const pid_t child = fork();
    if (child != 0) return child;
    setenv("TMPDIR", folder.path().c_str(), 1);
    _exit(work() ? 0 : 1);
  }

  static bool succeeds(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  }

  void run_together(int count, const std::function<bool()>& work) {
    std::vector<pid_t> children(count);
    for (pid_t& child : children) child = start(work);
    for (const pid_t child : children) EXPECT_TRUE(succeeds(child));
  }

  // Starts a peer that runs `hold`, which calls its argument and never returns from that.
  pid_t start_holder(const std::function<void(const std::function<void()>&)>& hold) {
    const pid_t holder = start([&] {
      hold([&] {
        shared.holder = 1;
        pause();
      });
      return false;
    });
    EXPECT_TRUE(comes_true([&] { return shared.holder == 1; }));
    return holder;
  }

  static void end(pid_t child) {
    kill(child, SIGKILL);
    succeeds(child);
  }

  ScratchFolder folder;
  Shared& shared = *new (
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared();
};

TEST_F(Peers, CompileOnceBetweenThem) {
  run_together(4, [&] {
    ++shared.count;
    return Cache(folder.path("cache")).get("cpu", "code", [&] {
      ++shared.compilations;
      return comes_true([&] { return shared.count == 4; }) ? "object" : "";
    }) == "object";
  });
  EXPECT_EQ(shared.compilations, 1);
}

TEST_F(Peers, GoAheadOfOneThatIsStuck) {
  const pid_t stuck = start_holder([](const auto& wait) {
    const JobLock lock("job", 0ms);
    const CardTurn turn(CardTurn::queue_for("card"));
    wait();
  });
  run_together(1, [] {
    const JobLock lock("job", 10ms);
    const CardTurn turn(CardTurn::queue_for("card"));
    return true;
  });
  end(stuck);
}

// It runs in a fresh program, since a process keeps the first folder in which it has been counted.
TEST(PeersDeathTest, DivideTheCoresAndTakeThemBack) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto divide = [] {
    const ScratchFolder folder;
    setenv("TMPDIR", folder.path().c_str(), 1);
    const pid_t other = fork();
    if (other == 0) _exit(comes_true([] { return fair_share_of_cores() == 0; }));
    const int cores = available_cores();
    const bool divided = comes_true([&] { return fair_share_of_cores() <= (cores + 1) / 2; });
    kill(other, SIGKILL);
    return divided && comes_true([&] { return fair_share_of_cores() == cores; });
  };
  EXPECT_EXIT(_exit(divide() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST_F(Peers, EachGetTurnsOnABusyCard) {
  run_together(3, [&] {
    CardTurn::Queue* queue = CardTurn::queue_for("card");
    const Stopwatch waiting;
    for (bool counted = false; shared.count < 3 && waiting.seconds() < 60; counted = true) {
      const CardTurn turn(queue);
      if (!counted) ++shared.count;
    }
    return shared.count == 3;
  });
}

TEST_F(Peers, WaitForRoomOnACardAndGetItFromTheDead) {
  const pid_t first = start_holder([](const auto& wait) {
    const MemoryClaim claim("card", 0.6, nullptr);
    wait();
  });
  const auto claim = [&](const char* card, double share) {
    return start([&] {
      const MemoryClaim claim(card, share, [&] { ++shared.count; });
      return shared.holder != 1 || shared.count == 0;
    });
  };
  EXPECT_TRUE(succeeds(claim("card", 0.35)));
  EXPECT_TRUE(succeeds(claim("another card", 1)));
  EXPECT_EQ(shared.count, 0);

  const pid_t second = claim("card", 0.6);
  EXPECT_TRUE(comes_true([&] { return shared.count == 1; }));
  shared.holder = 0;
  end(first);
  EXPECT_TRUE(succeeds(second));
}

TEST_F(Peers, DoNotWaitForThemselvesOrForAFolderThatIsNotTheirs) {
  run_together(1, [] {
    const MemoryClaim first("card", 1, nullptr);
    const MemoryClaim second("card", 1, nullptr);
    setenv("TMPDIR", "/no/such/folder", 1);
    const JobLock once("job", 1h);
    const JobLock twice("job", 1h);
    const CardTurn turn(CardTurn::queue_for("card"));
    return true;
  });
}

}  // namespace
}  // namespace stanpede
