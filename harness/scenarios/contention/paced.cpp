#include "harness/scenarios/contention/paced.hpp"

#include <fmt/format.h>

#include <random>
#include <stdexcept>

#include "harness/protocol/arrivals.hpp"
#include "harness/stats/tail.hpp"
#include "harness/trial/common_window.hpp"
#include "harness/trial/worker_usage.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr std::array latency_metrics{"latency_p50_ms", "latency_p99_ms", "latency_max_ms"};

// One device's queue of requests, and the workers that serve it.
struct DeviceQueue {
  DeviceRecord* device;
  Workers workers;
  Mapped<ArrivalQueue> queue;
};

// What became of the window's requests.
struct QueueTotals {
  RequestCounts<std::int64_t> tally;
  std::int64_t unserved = 0;
  Histogram latency;
  bool overloaded = false;

  [[nodiscard]] std::int64_t arrivals() const { return tally.served + unserved; }
  [[nodiscard]] std::int64_t backlog() const { return tally.backlog + unserved; }
};

DeviceQueue open_queue(TrialContext& context, DeviceRecord& device, const Workers& all, std::size_t index) {
  const fs::path file = context.process_set().scratch() / fmt::format("queue-{}", index);
  DeviceQueue one{&device, workers_on(all, device.name.id), create_shared<ArrivalQueue>(file)};
  for (const Worker* worker : one.workers) worker->process->tell(Measure{file.string()});
  return one;
}

void start_arrivals(const DeviceQueue& one, Arrivals arrivals, Time origin, Seconds length) {
  ArrivalQueue& queue = *one.queue;
  const Time begin = origin + ticks(lead_in_share * length);
  queue.arrivals = arrivals;
  queue.origin = origin;
  queue.window = {begin, begin + ticks(length)};
  queue.closing = queue.window.end + ticks(std::max(length / 2, Seconds(0.5)));
  queue.head = arrivals.first();
  for (const Worker* worker : one.workers) {
    worker->process->worker_page().window_length = ticks(length).count();
    worker->process->worker_page().window_begin = begin.time_since_epoch().count();
  }
  queue.open = true;
}

QueueTotals counts_of(const DeviceQueue& one) {
  const ArrivalQueue& queue = *one.queue;
  QueueTotals counts;
  counts.tally.add(queue.tally);
  for (const Worker* worker : one.workers) counts.latency.merge(worker->process->worker_page().latency);
  // Requests that were never served count with the time that they had waited, so that they cannot improve a
  // quantile.
  for (auto next = queue.head.load(); queue.origin + next < queue.window.end;
       next = queue.arrivals.after(next)) {
    if (queue.origin + next < queue.window.begin) continue;
    ++counts.unserved;
    counts.latency.add(queue.closing - (queue.origin + next));
  }
  // A queue that keeps up empties again and again. One that does not may still drain after the window, but
  // its latencies then depend on the window's length.
  const bool hardly_emptied = 20 * counts.tally.late_and_prompt < counts.tally.late;
  counts.overloaded = counts.unserved > 0 || (hardly_emptied && counts.backlog() > std::ssize(one.workers));
  return counts;
}

void record(const QueueTotals& counts, Metrics& metrics) {
  const auto& tally = counts.tally;
  const auto arrivals = static_cast<double>(counts.arrivals());
  metrics["arrivals"] = arrivals;
  metrics["backlog"] = static_cast<double>(counts.backlog());
  metrics["unserved"] = static_cast<double>(counts.unserved);
  if (tally.prompt > 0)
    metrics["wake_ms"] =
        1e3 * Seconds(Clock::duration(tally.wake_delay)).count() / static_cast<double>(tally.prompt);
  if (arrivals > 0) {
    metrics["queued_share"] = 1 - (static_cast<double>(tally.prompt) / arrivals);
    add_latency(counts.latency, metrics);
  }
}

// If no request was served, the latency is unknown and not zero.
void drop_empty_latency(Metrics& metrics) {
  if (metrics.at("latency_max_ms") > 0) return;
  for (const char* name : latency_metrics) metrics.erase(name);
}

// What it takes to say how sure a p99 is.
void record_tail(const DeviceQueue& one, const QueueTotals& counts, Trial& trial) {
  if (counts.tally.served == 0) return;
  const double independent =
      static_cast<double>(counts.tally.served) / design_effect(one.queue->latency.histograms());
  one.device->metrics["independent_arrivals"] = independent;
  trial.metrics["independent_arrivals"] += independent;
  for (const double percent : recorded_percentiles)
    one.device->latency_percentiles.push_back(
        {percent, 1e3 * Seconds(counts.latency.quantile(percent / 100)).count()});
}

QueueTotals record_all(const std::vector<DeviceQueue>& queues, Trial& trial) {
  QueueTotals all;
  for (const DeviceQueue& one : queues) {
    const QueueTotals own = counts_of(one);
    record(own, one.device->metrics);
    record_tail(one, own, trial);
    drop_empty_latency(one.device->metrics);
    for (Worker* worker : one.workers) drop_empty_latency(worker->metrics);
    all.tally.add(own.tally);
    all.unserved += own.unserved;
    all.latency.merge(own.latency);
    all.overloaded = all.overloaded || own.overloaded;
  }
  record(all, trial.metrics);
  return all;
}

constexpr const char* unsettled =
    "the window is under ten times the median latency, too short to show the queue; raise \"seconds\"";

bool has_settled(TrialContext& context) {
  return lets_queue_settle(number_at(context.axes(), "seconds"),
                           context.trial().metrics.at("latency_p50_ms"));
}

// The warnings hold no numbers, so that the trials of a cell share one.
void warn(TrialContext& context, const QueueTotals& all) {
  Trial& trial = context.trial();
  if (all.overloaded) {
    trial.lower_bounds.assign(latency_metrics.begin(), latency_metrics.end());
    trial.warnings.push_back(
        fmt::format("overloaded: the backlog grew{}, so the latencies are only lower bounds; lower \"rate\"",
                    all.unserved > 0 ? " and some requests were never served" : ""));
  } else if (!has_settled(context)) {
    trial.warnings.emplace_back(unsettled);
    // By Little's law, that many requests are in progress or waiting. If they fill the processes, a longer
    // window could show a queue that grows.
    const double present = number_at(context.axes(), "rate") * trial.metrics.at("latency_p50_ms") / 1e3;
    if (present >= number_at(context.axes(), "processes"))
      trial.lower_bounds.assign(latency_metrics.begin(), latency_metrics.end());
  }
  if (all.arrivals() < arrivals_for_p99) {
    trial.warnings.push_back(fmt::format(
        "under {} requests arrived, so p99 is just the slowest; raise \"seconds\"", arrivals_for_p99));
  }
  if (lookup_or(trial.metrics, "wake_ms") > trial.metrics.at("latency_p50_ms") / 2)
    trial.warnings.emplace_back("much of the latency is the host's delay in waking a process; see wake_ms");
}

// Checks `p99_ms`. A failed trial loses its metrics, so the messages quote them.
void judge(TrialContext& context, const QueueTotals& all, std::uint32_t seed) {
  const Metrics& metrics = context.trial().metrics;
  const double limit = number_at(context.axes(), "p99_ms");
  const std::string load = fmt::format("{} arrived with arrival_seed={}",
                                       counted(static_cast<std::size_t>(all.arrivals()), "request"), seed);
  if (all.overloaded) {
    context.violation(
        "overloaded",
        fmt::format(
            "the device completed {} steps a second and did not keep up: {}, and {} still waited at the end",
            figure(metrics.at("throughput")), load, all.backlog()),
        {.phase = Phase::measure});
  }
  if (const double p99 = metrics.at("latency_p99_ms"); p99 > limit) {
    context.violation("p99-too-high",
                      fmt::format("p99 was {} ms, over p99_ms={}; {}", figure(p99), limit, load),
                      {.phase = Phase::measure});
  }
  // This is an error and not `unsupported`, which would let a CI gate pass.
  if (!has_settled(context)) throw std::runtime_error(fmt::format("p99_ms cannot be judged: {}", unsettled));
}

}  // namespace

std::vector<Axis> pace_axes() {
  return {
      optional_axis(number_axis("rate", 0, {0, 1e6},
                                "Steps a second that arrive at random, over all processes; 0 is flat out")),
      optional_axis(number_axis("p99_ms", 0, {0, 1e9},
                                "With a rate: a higher p99, or an overload, is a violation; 0 is no limit")),
      optional_axis(integer_axis("arrival_seed", 0, {0, UINT32_MAX},
                                 "With a rate: repeats the same arrivals; 0 draws new ones for each trial"))};
}

std::vector<Metric> pace_metrics() {
  return {
      {"arrivals", "requests", Better::neither, "With a rate: requests that arrived in the window"},
      {"independent_arrivals", "requests", Better::neither,
       "With a rate: how many independent requests would tell as much about p99, since slow ones come "
       "together"},
      {"backlog", "requests", Better::lower, "With a rate: requests still waiting when the window ended"},
      {"unserved", "requests", Better::lower, "With a rate: requests that were never started"},
      {"queued_share", "", Better::lower, "With a rate: the share that found every process busy"},
      {"wake_ms", "ms", Better::neither, "With a rate: mean delay in waking an idle process for a request"},
      {"arrival_seed", "", Better::neither, "With a rate: the seed of the arrivals"}};
}

Axes normalize_pace_axes(Axes axes) {
  if (!axes.contains("rate")) {
    if (axes.contains("p99_ms"))
      throw UsageError(R"(contention: "p99_ms" limits the latency under a load; set "rate" too, above 0)");
    axes.erase("arrival_seed");
    return axes;
  }
  const double rate = number_at(axes, "rate");
  const double seconds = number_at(axes, "seconds");
  const int needed = axes.contains("p99_ms") ? arrivals_for_p99 : 1;
  if (rate * seconds >= needed) return axes;
  throw UsageError("contention: rate={} for seconds={} brings under {}{}; raise either", rate, seconds,
                   counted(static_cast<std::size_t>(needed), "request"),
                   needed > 1 ? ", too few to judge \"p99_ms\"" : "");
}

void require_one_in_flight(TrialContext& context) {
  if (!context.axes().contains("in_flight") || integer_at(context.axes(), "in_flight") == 1) return;
  context.unsupported(
      "with several images in flight a step starts one request and finishes another, so steps cannot be "
      "paced; set in_flight=1, and overlap requests with more processes");
}

void measure_paced(TrialContext& context, const Workers& workers, Seconds length) {
  const Axes& axes = context.axes();
  Trial& trial = context.trial();
  const auto work_per_step = await_all_ready(context, workers);
  std::vector<DeviceQueue> queues;
  queues.reserve(trial.devices.size());
  for (auto& device : trial.devices) queues.push_back(open_queue(context, device, workers, queues.size()));
  for (const Worker* worker : workers) context.await<Running>(*worker);

  const auto seed = axes.contains("arrival_seed")
                        ? static_cast<std::uint32_t>(integer_at(axes, "arrival_seed"))
                        : std::max(1U, std::random_device{}());
  const double each = number_at(axes, "rate") / static_cast<double>(workers.size());
  const Time origin = Clock::now() + std::chrono::milliseconds(20);
  for (std::size_t i = 0; i < queues.size(); ++i) {
    const Arrivals arrivals{(i << 32U) + seed, each * static_cast<double>(queues[i].workers.size())};
    start_arrivals(queues[i], arrivals, origin, length);
  }
  follow_window(context, workers, queues.front().queue->window.begin, length, work_per_step);

  const QueueTotals all = record_all(queues, trial);
  if (all.arrivals() == 0)
    context.unsupported(R"(no request arrived in the window; raise "seconds" or "rate")");
  trial.metrics["arrival_seed"] = seed;
  warn(context, all);
  if (axes.contains("p99_ms")) judge(context, all, seed);
}

}  // namespace clrig
