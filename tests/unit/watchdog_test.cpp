#include "harness/process/watchdog.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace clrig {
namespace {

// The second at which a process is first called hung, with a limit of ten; zero if not within 1,000.
int hung_at(const std::function<void(int second, ProgressSample&)>& live) {
  Watchdog watchdog(Seconds(10));
  ProgressSample sample;
  for (int second = 0; second < 1000; ++second) {
    sample.now = Time(std::chrono::seconds(second));
    live(second, sample);
    if (watchdog.check(sample)) return second;
  }
  return 0;
}

TEST(Watchdog, SilenceIsAHang) {
  EXPECT_EQ(hung_at([](int, ProgressSample&) {}), 10);
}

TEST(Watchdog, SlownessAndWaitingAsToldAreNot) {
  EXPECT_EQ(hung_at([](int second, ProgressSample& sample) { sample.beats += second % 9 == 0 ? 1 : 0; }), 0);
  EXPECT_EQ(hung_at([](int second, ProgressSample& sample) { sample.told_to_wait = second <= 500; }), 510);
}

TEST(Watchdog, UsingTheProcessorEarnsMoreTimeButNotForEver) {
  EXPECT_EQ(hung_at([](int, ProgressSample& sample) { sample.cpu_time += Seconds(0.01); }), 50);
}

TEST(Watchdog, IdlePollingAndWorkBeforeADeadlockEarnNone) {
  EXPECT_EQ(hung_at([](int, ProgressSample& sample) { sample.cpu_time += Seconds(0.001); }), 10);
  EXPECT_EQ(
      hung_at([](int second, ProgressSample& sample) { sample.cpu_time = Seconds(std::min(second, 3)); }),
      10);
}

TEST(Watchdog, QueueingBehindPeersIsNoHangWhileTheyAdvance) {
  EXPECT_EQ(hung_at([](int second, ProgressSample& sample) {
              sample.peers_advanced = Time(std::chrono::seconds(std::min(second, 200)));
            }),
            210);
}

}  // namespace
}  // namespace clrig
