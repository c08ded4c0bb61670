#include "benchmarks/worker/early_waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <thread>

namespace clrig {
namespace {

using namespace std::chrono_literals;

// A busy host delays any single read: pocl is late in a quarter of all rounds when four threads compete for
// each core. So the verdict is a score, which rises only if over two rounds in three are late. A driver with
// honest waits is usually cleared by its first two rounds.
constexpr int late_score = 1;
constexpr int very_late_score = 8;
constexpr int punctual_score = -2;
constexpr int violation_score = 32;
constexpr int cleared_score = 2 * punctual_score;
constexpr int most_rounds = 200;

// Other processes on the device can delay a read by about one step, since they delay each step too.
constexpr double very_late_steps = 5;
constexpr Seconds very_late_time = 100ms;

// A round makes steps in a row, so that small delays add up, and then reads the result.
struct Round {
  // The round ends at whichever of these limits comes first.
  Seconds length;
  int most_steps;
  // The round is late if the result takes longer than both of these.
  double tolerated_steps;
  Seconds tolerated_time;
};

Seconds time_to_read(Workload& workload) {
  const Time began = Clock::now();
  workload.read_result();
  return Clock::now() - began;
}

void sleep_without_hanging(Seconds duration) {
  for (const Time end = Clock::now() + ticks(duration); Clock::now() < end; progress().beat())
    std::this_thread::sleep_until(std::min<Time>(end, Clock::now() + 25ms));
}

// How long the latest step's result takes to arrive, beyond what a read costs when nothing is running. Zero
// if that is within `tolerated`.
Seconds delay_of_result(Workload& workload, Seconds tolerated) {
  const Seconds first = time_to_read(workload);
  if (first <= tolerated) return {};
  const Seconds repeated = time_to_read(workload);
  if (first - repeated <= tolerated) return {};
  // The first read after a kernel may cost more, as when the driver copies the whole buffer. Unlike a running
  // kernel, that cost is still there after a pause.
  workload.step();
  sleep_without_hanging(std::min(first, std::max(very_late_time, 2 * tolerated)));
  const Seconds delay = first - std::max(repeated, time_to_read(workload));
  return delay > tolerated ? delay : Seconds{};
}

void require_punctual_results(Workload& workload, const Round& round) {
  for (int score = 0, rounds = 0; score > cleared_score && rounds < most_rounds; ++rounds) {
    const Time began = Clock::now();
    int steps = 0;
    for (; steps == 0 || (steps < round.most_steps && Clock::now() - began < round.length); ++steps)
      workload.step();
    const Seconds waited = Clock::now() - began;
    const Seconds step = waited / steps;
    const Seconds delay =
        delay_of_result(workload, std::max(round.tolerated_steps * step, round.tolerated_time));
    if (delay == Seconds{}) {
      score += punctual_score;
    } else {
      score += delay > std::max(very_late_steps * step, very_late_time) ? very_late_score : late_score;
    }
    if (score < violation_score) continue;
    throw WorkFailed(
        Outcome::violation, "early-wait",
        fmt::format("clWaitForEvents returns, and events are CL_COMPLETE, before kernels have "
                    "finished: after {:.3f} ms of launches and waits, the result took another "
                    "{:.3f} ms to arrive. No time measured on this driver can be trusted; report "
                    "this to its vendor",
                    1e3 * waited.count(), 1e3 * delay.count()));
  }
}

}  // namespace

Seconds time_to_catch_up(Workload& workload, Seconds window_length, Seconds mean_step) {
  if (!workload.relies_on_waits()) return {};
  progress().enter(Phase::verify);
  const Seconds delay = delay_of_result(workload, std::max(mean_step, window_length / 1000));
  // Checked now, since waits may be early only under the load of the other workers.
  if (delay > std::max(very_late_steps * mean_step, window_length / 10)) {
    const Seconds length = std::max(very_late_time, 10 * very_late_steps * mean_step);
    require_punctual_results(workload, {length, INT_MAX, very_late_steps, length / 10});
  }
  progress().enter(Phase::measure);
  return delay;
}

void check_waits(Workload& workload) {
  if (workload.relies_on_waits())
    require_punctual_results(
        workload, {.length = 2ms, .most_steps = 64, .tolerated_steps = 0.1, .tolerated_time = 250us});
}

}  // namespace clrig
