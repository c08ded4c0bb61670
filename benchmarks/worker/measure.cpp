#include "benchmarks/worker/measure.hpp"

#include <cerrno>
#include <tuple>

#include "benchmarks/worker/early_waits.hpp"
#include "harness/os/timer.hpp"
#include "harness/protocol/arrivals.hpp"

namespace clrig {
namespace {

using Reporter = std::function<void(const Report&)>;

class Sleeper {
 public:
  // Returns false if the progress page says stop. It keeps showing progress, since waiting for work is not a
  // hang.
  [[nodiscard]] bool sleep_until(Time time) const {
    constexpr std::chrono::milliseconds longest_sleep(25);
    for (Time now = Clock::now(); !worker_page().stop; now = Clock::now()) {
      if (now >= time) return true;
      timer_.sleep_until(std::min(time, now + longest_sleep));
      progress().beat();
    }
    return false;
  }

 private:
  PreciseTimer timer_;
};

// The times of one request. One that was taken before it arrived found this process waiting.
struct Request {
  Time taken;
  Time arrived;
  Time started;
};

void count(const Request& request, const Window& window, RequestCounts<std::int64_t>& tally) {
  const bool late = request.arrived - window.begin >= window.end - request.arrived;
  ++tally.served;
  if (late) ++tally.late;
  if (request.taken <= request.arrived) {
    ++tally.prompt;
    if (late) ++tally.late_and_prompt;
    tally.wake_delay += (request.started - request.arrived).count();
  } else if (request.started >= window.end) {
    ++tally.backlog;
  }
}

// The share of a window's steps that the device really finished in it. Call straight after the last of them,
// whose wait returned at `waited`.
double finished_share(Workload& workload, const Window& window, Time waited, Seconds mean_step) {
  const Seconds delay = time_to_catch_up(workload, window.end - window.begin, mean_step);
  return Seconds(std::max(waited, window.end) - window.begin) /
         Seconds(std::max(waited + ticks(delay), window.end) - window.begin);
}

// A free process takes the next request even before it arrives. So requests start in order, each on the
// process that has been free the longest, and none waits while a process is idle.
double serve(Workload& workload, ArrivalQueue& queue, const Reporter& report) {
  Slot& slot = progress();
  const Sleeper sleeper;
  report(Running{});
  while (!queue.open) {
    if (!sleeper.sleep_until(Clock::now() + std::chrono::milliseconds(2))) return 0;
  }

  const Window window = queue.window;
  RequestCounts<std::int64_t> tally;
  double steps = 0;
  Clock::duration stepping{};
  bool window_complete = false;
  for (Time now = Clock::now();;) {
    Request request{.taken = now, .arrived = now < queue.closing ? queue.take() : Time::max()};
    if (!window_complete && request.arrived >= window.end) {
      window_complete = true;
      if (tally.served > 0) steps *= finished_share(workload, window, now, stepping / tally.served);
      queue.tally.add(tally);
      report(WindowComplete{window.begin.time_since_epoch().count()});
    }
    if (!sleeper.sleep_until(request.arrived)) return steps;
    request.started = Clock::now();
    workload.step();
    slot.beat();
    now = Clock::now();

    steps += window.credit(request.started, now);
    if (window_complete || request.arrived < window.begin) continue;
    // Latency counts from the request's arrival, not from its start, or a stall would hide the requests that
    // it held up.
    worker_page().latency.add(now - request.arrived);
    queue.latency.add(window, request.arrived, now - request.arrived);
    stepping += now - request.started;
    count(request, window, tally);
  }
}

double step_continuously(Workload& workload, const Reporter& report) {
  WorkerPage& page = worker_page();
  Slot& slot = progress();
  workload.begin_measuring();
  // Read before the report, so that it is earlier than any window.
  Time started = Clock::now();
  report(Running{});

  Window window;
  double steps = 0;
  bool window_complete = false;
  while (!page.stop.load(std::memory_order_relaxed)) {
    workload.step();
    slot.beat();
    const Time finished = Clock::now();

    // The harness may move the window, but only to a time still ahead, so no step before now belongs to it.
    if (const Time begin{Clock::duration(page.window_begin.load())}; begin != window.begin) {
      window = {begin, begin + Clock::duration(page.window_length.load())};
      steps = 0;
      window_complete = false;
      page.latency = {};
    }
    if (const double credit = window.credit(started, finished); credit > 0) {
      steps += credit;
      page.latency.add(finished - started);
    }
    if (!window_complete && steps > 0 && finished >= window.end) {
      window_complete = true;
      steps *= finished_share(workload, window, finished, (window.end - window.begin) / steps);
      report(WindowComplete{window.begin.time_since_epoch().count()});
      // If the others have finished too, a moment's wait saves a whole long step.
      if (const Seconds took = finished - started; took > Seconds(0.1))
        std::ignore = Sleeper().sleep_until(finished + ticks(std::min(took / 20, Seconds(0.05))));
    }
    started = finished;
  }
  return steps;
}

}  // namespace

double measure(Workload& workload, const Measure& order, const Reporter& report) {
  progress().enter(Phase::measure);
  return order.queue ? serve(workload, *open_shared<ArrivalQueue>(*order.queue), report)
                     : step_continuously(workload, report);
}

}  // namespace clrig
