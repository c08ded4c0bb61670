// How many processes can hold a device at once? Adds processes until one is refused, then checks that the
// device recovers.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/model/inputs.hpp"
#include "harness/os/host_capacity.hpp"
#include "harness/protocol/sharing_mode.hpp"
#include "harness/trial/compute_modes.hpp"
#include "harness/trial/recovery.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/trial/worker_usage.hpp"
#include "harness/util/errors.hpp"

namespace clrig::ceiling_scenario {
namespace {

// A refusal is the ceiling once this many more tries in its place have been refused too.
constexpr int retries = 2;
constexpr const char* harm = "filling it could make their work fail";

bool has_threads(const Axes& axes) {
  return sharing_mode_of(axes) != SharingMode::processes;
}

const char* worker_noun(const Axes& axes) {
  return has_threads(axes) ? "thread" : "process";
}

// Adds workers to a device until it refuses one, or clrig must stop.
class Ramp {
 public:
  explicit Ramp(TrialContext& context)
      : context_(&context),
        device_(context.device()),
        limit_(static_cast<std::size_t>(integer_at(context.axes(), "limit"))) {
    if (has_threads(context.axes()) && limit_ > most_threads)
      context.unsupported("clrig starts at most {} threads on a device; lower the limit", most_threads);
  }

  // If even one process is refused, that is a plain failure.
  void start_first() { admit(context_->start_worker(device_, {.execution_mode = ExecutionMode::hold})); }

  // Starts as many at once as the host has room for, going by the first process's use. That process exits
  // first, so that all start under the same conditions.
  void start_together() {
    context_->finish(std::exchange(holders_, {}));
    const std::size_t count = std::clamp<std::size_t>(capacity_left().processes, 1, limit_);
    Workers starters;
    while (starters.size() < count) starters.push_back(&start_another());
    for (Worker* worker : starters) admit(*worker);
    context_->trial().metrics["started_together"] = static_cast<double>(count);
    context_->trial().metrics["held_together"] = static_cast<double>(holders_.size());
  }

  // Adds processes one at a time. Returns nothing if the device refused one, and otherwise the limit or host
  // resource that stopped it.
  std::optional<std::string> add_until_refused() {
    for (int refused = refusal_ ? 1 : 0; holders_.size() < limit_;) {
      // The host is checked after the last refusal too, since it may have caused that refusal.
      if (const HostCapacity left = capacity_left(); left.processes == 0) return left.resource;
      require_unshared(*context_, device_, harm, count_processes(holders_));
      if (refused > retries) return std::nullopt;
      if (!admit(start_another())) {
        ++refused;
      } else if (std::exchange(refused, 0) > 0) {
        context_->trial().warnings.push_back(fmt::format("a {} was refused below the ceiling: {}",
                                                         worker_noun(context_->axes()), refusal().message));
        refusal_.reset();
      }
    }
    return "limit";
  }

  [[nodiscard]] HostCapacity capacity_left() const {
    return host_capacity(process_usage_, number_at(context_->axes(), "host_reserve") / 100);
  }
  [[nodiscard]] const Workers& holders() const { return holders_; }
  // The first refusal at the ceiling.
  [[nodiscard]] Failure refusal() const { return refusal_.value_or(Failure{}); }

 private:
  Worker& start_another() {
    return context_->start_worker(device_, {.may_be_refused = true, .execution_mode = ExecutionMode::hold});
  }

  bool admit(Worker& worker) {
    if (const auto refusal = context_->refusal_of(worker)) {
      worker.options.role = "refused";
      if (!refusal_) refusal_ = refusal;
      return false;
    }
    await_ready(*context_, worker);
    ProcessUsage own;
    for (const int pid : worker.process->working_pids()) {
      const ProcessUsage part = process_usage_of(pid);
      own = {own.memory_mib + part.memory_mib, own.threads + part.threads,
             own.committed_mib + part.committed_mib};
    }
    holders_.push_back(&worker);
    // A thread needs what it adds to its process.
    const ProcessUsage before =
        has_threads(context_->axes()) && holders_.size() > 1 ? whole_process_ : ProcessUsage{};
    whole_process_ = own;
    process_usage_ = {std::max(process_usage_.memory_mib, own.memory_mib - before.memory_mib),
                      std::max(process_usage_.threads, own.threads - before.threads),
                      std::max(process_usage_.committed_mib, own.committed_mib - before.committed_mib)};
    return true;
  }

  TrialContext* context_;
  std::string device_;
  std::size_t limit_;
  Workers holders_;
  // The most that one worker has taken, and what the latest one's process takes.
  ProcessUsage process_usage_;
  ProcessUsage whole_process_;
  std::optional<Failure> refusal_;
};

// Says which resource ran out, from measurements. Error codes do not tell: NVIDIA returns
// CL_OUT_OF_HOST_MEMORY while most of the host's memory is free.
void name_resource(Observation& seen, const GpuSample* gpu, const Metrics& metrics, double free_host_mib,
                   const char* noun) {
  const auto each = metrics.find("device_memory_mib");
  const auto free = gpu != nullptr ? gpu->readings.memory_free_mib : std::nullopt;
  if (gpu != nullptr && gpu->facts.compute_mode.value_or("default") != "default") {
    seen.resource = "compute-mode";
    seen.message += " The device is in exclusive compute mode.";
  } else if (!free || each == metrics.end()) {
    seen.message +=
        fmt::format(" The host had {:.0f} MiB free; the device's memory could not be seen.", free_host_mib);
  } else if (*free < 1.25 * each->second) {
    seen.resource = "device-memory";
    seen.message += fmt::format(" Device memory ran out: {:.0f} MiB were free, and a {} takes {:.0f}.", *free,
                                noun, each->second);
  } else {
    seen.message += fmt::format(
        " Memory did not run out: the device had {:.0f} MiB free, a {} takes {:.0f}, and the host had "
        "{:.0f} free.",
        *free, noun, each->second, free_host_mib);
  }
}

void require_safe_to_fill(TrialContext& context, const std::string& device) {
  if (!uses_opencl(context.axes())) context.unsupported("with accelerate=false no process holds the device");
  require_unshared(context, device, harm);
  const GpuSample* idle = sample_for(context.idle_gpus(), device);
  if (idle != nullptr ? !idle->users || !idle->lists_all_users : !is_cpu_id(device))
    context.trial().warnings.push_back(
        fmt::format("clrig could not tell whether other processes were using {}", device));
}

Observation not_reached(std::size_t held, const std::string& stopped_by) {
  return {.result = "at-least",
          .message = fmt::format(
              "At least {}: the device's ceiling was not reached, because clrig stopped {}.", held,
              stopped_by == "limit" ? "at the limit it was given" : "before it ran short of " + stopped_by),
          .resource = stopped_by};
}

Observation reached(std::size_t held, const Failure& refusal, const char* noun) {
  return observation_of("refused", refusal,
                        fmt::format("The device holds {}; in the next {}, {}.", held, noun, refusal.message));
}

void run(TrialContext& context) {
  const std::string& device = context.device();
  require_safe_to_fill(context, device);

  Ramp ramp(context);
  ramp.start_first();
  if (text_at(context.axes(), "start") == "together") ramp.start_together();
  const auto stopped_by = ramp.add_until_refused();
  const Workers& holders = ramp.holders();

  Trial& trial = context.trial();
  const auto loaded = context.gpus().sample();
  record_usage(context, holders, loaded);
  const double free_host_mib = ramp.capacity_left().free_memory_mib;
  // Step only after measuring, because the user's program then runs to its end.
  context.step(holders);
  trial.metrics.merge(mean_metrics(holders));
  trial.metrics["max_processes"] = static_cast<double>(holders.size());
  Observation& seen = trial.observed.emplace(
      stopped_by ? not_reached(holders.size(), *stopped_by)
                 : reached(holders.size(), ramp.refusal(), worker_noun(context.axes())));
  if (stopped_by) {
    trial.lower_bounds.emplace_back("max_processes");
  } else {
    name_resource(seen, sample_for(loaded, device), trial.metrics, free_host_mib,
                  worker_noun(context.axes()));
  }

  const Time released = Clock::now();
  context.finish(holders);
  if (!context.config().command) trial.metrics["teardown_s"] = Seconds(Clock::now() - released).count();
  await_recovery(context, device, Clock::now(), "the last process had exited");
  await_memory(context, device, context.idle_gpus());

  const auto wanted = integer_at(context.axes(), "at_least");
  if (std::ssize(holders) >= wanted) return;
  const auto shortfall = fmt::format("at_least={} was not met. {}", wanted, seen.message);
  // This is an error and not `unsupported`, which would let a CI gate pass.
  if (stopped_by) throw std::runtime_error(shortfall);
  context.violation("ceiling-too-low", shortfall, ramp.refusal());
}

Axes check_at_least(Axes axes) {
  if (integer_at(axes, "at_least") <= integer_at(axes, "limit")) return axes;
  throw UsageError("ceiling: at_least={} cannot be shown with limit={}; raise the limit",
                   integer_at(axes, "at_least"), integer_at(axes, "limit"));
}

ReportLayout layout() {
  const Column most{"max_processes", "Most processes"};
  const Column device_memory{"device_memory_mib", "Device memory"};
  const Column host_memory{"host_memory_mib", "Host memory"};
  return {
      .title_axes = {"workload"},
      .length_axes = {"limit"},
      .metric_titles = {{"max_processes", "the process ceiling"}},
      .metric_formats = {{"max_processes", MetricFormat::count},
                         {"started_together", MetricFormat::count},
                         {"held_together", MetricFormat::count}},
      .columns = {most,
                  device_memory,
                  host_memory,
                  {"startup_s", "Startup"},
                  {"recovery_s", "Recovery"},
                  {"memory_kept_mib", "Memory kept"}},
      .sections =
          {{.kind = SectionKind::bars,
            .id = "ceilings",
            .title = "Ceilings",
            .about = "The most processes that held the workload at once, started one at a time (ramp) or all "
                     "together. A hatched bar is a lower bound: in one trial or more, clrig stopped at its "
                     "own limit or the host's, so the bar is not the device's ceiling. Memory is per process "
                     "or thread.",
            .rows = {"start", "sharing"},
            .metric = "max_processes",
            .chart_title = "Most processes at once",
            .columns = {most, device_memory, host_memory},
            .observations = "What stopped it",
            .details = {"Of {started_together} started together, {held_together} got in."}}},
      .ceiling_metric = "max_processes"};
}

Scenario describe() {
  std::vector<Metric> metrics{
      {"max_processes", "processes", Better::higher,
       "Workers that held the workload at once, each with a checked result", true},
      {"teardown_s", "s", Better::neither, "From telling them all to end until the last had gone"},
      {"started_together", "processes", Better::neither,
       "With start=together: processes that were started at once"},
      {"held_together", "processes", Better::higher,
       "With start=together: how many of those got a checked result"}};
  std::ranges::copy(recovery_metrics(), std::back_inserter(metrics));
  std::ranges::copy(usage_metrics(), std::back_inserter(metrics));
  return {
      .name = "ceiling",
      .help = "The largest number of processes or threads that can hold a workload on a device at once",
      .axes = {workload_axis("fma"), integer_axis("limit", 256, {1, 4096}, "The most workers to try"),
               sharing_axis(),
               choice_axis("start", {"ramp", "together"},
                           "Start processes one at a time, or all at once and then one at a time"),
               integer_axis("at_least", 1, {1, 4096}, "A lower ceiling is a violation"),
               number_axis("host_reserve", 10, {0, 100}, "Percent of the host's memory to leave unused"),
               patience_axis()},
      .claims = {relied_on(
          "The specification sets no least number of processes, and lets any context be refused.")},
      .metrics = metrics,
      .columns = {{"max_processes", "processes"},
                  {"device_memory_mib", "device MiB"},
                  {"host_memory_mib", "host MiB"},
                  {"recovery_s", "recovery s"}},
      .report = layout(),
      .runs_on_windows = true,
      .normalize_axes = check_at_least,
      .estimate = [](const Axes& axes) { return Seconds(1 + (0.25 * number_at(axes, "limit"))); },
      .run = run,
      .conclusion = {.question = "How many processes does a device hold?",
                     .next_if_passed = "let the scheduler start no more jobs on a device than it held here",
                     .next_if_failed =
                         "run fewer processes on a device, with --set limit=N to find a count that works"},
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::ceiling_scenario
