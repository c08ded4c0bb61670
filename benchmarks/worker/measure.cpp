#include "benchmarks/worker/measure.hpp"

#include "harness/protocol/window.hpp"

namespace clrig {

double measure(Workload& workload, const std::function<void(const Report&)>& report) {
  const ProgressPage& page = progress_page();
  Slot& slot = progress();
  slot.enter(Phase::measure);
  workload.get_going();
  // Read before the report, so that it is earlier than any window.
  Time started = Clock::now();
  report(Running{});

  Window window;
  double steps = 0;
  bool covered = false;
  while (!page.stop.load(std::memory_order_relaxed)) {
    workload.step();
    slot.beat();
    const Time finished = Clock::now();

    // The harness may move the window, but only to a time still ahead, so no step before now belongs to it.
    if (const Time begin{Clock::duration(page.window_begin.load())}; begin != window.begin) {
      window = {begin, begin + Clock::duration(page.window_length.load())};
      steps = 0;
      covered = false;
      slot.latency() = {};
    }
    if (const double credit = window.credit(started, finished); credit > 0) {
      steps += credit;
      slot.latency().add(finished - started);
    }
    if (!covered && steps > 0 && finished >= window.end) {
      covered = true;
      report(Covered{window.begin.time_since_epoch().count()});
    }
    started = finished;
  }
  return steps;
}

}  // namespace clrig
