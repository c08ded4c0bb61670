#include "harness/trial/recovery.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/trial/worker_usage.hpp"

namespace clrig {
namespace {

// Drivers keep small pools between processes. One NVIDIA context is about 500 MiB.
constexpr double tolerated_mib = 32;
constexpr auto between_tries = std::chrono::milliseconds(100);

Time patience_deadline(const TrialContext& context) {
  return Clock::now() + ticks(Seconds(number_at(context.axes(), "patience")));
}

std::optional<double> used_mib(const std::vector<GpuSample>& samples, const std::string& device) {
  const GpuSample* sample = sample_for(samples, device);
  return sample != nullptr ? sample->readings.memory_used_mib : std::nullopt;
}

// A dead worker that NVML still lists does not count as a new user, since that is the leak itself.
bool has_new_user(const TrialContext& context, const std::vector<GpuUser>& before,
                  const std::vector<GpuUser>& now) {
  return std::ranges::any_of(now, [&](const GpuUser& user) {
    return !contains(before, user.pid, &GpuUser::pid) && !context.has_started(user.pid);
  });
}

}  // namespace

Axis patience_axis() {
  return number_axis("patience", 10, {0.1, 3600},
                     "Seconds to wait for a victim to die, for refusals to stop, and for memory to be freed");
}

std::vector<Metric> recovery_metrics() {
  return {
      {"recovery_s", "s", Better::lower,
       "From the signal, or the last process's end, until a new process had a checked result", true},
      {"restarts_refused", "", Better::lower,
       "New processes that were refused before one got a checked result"},
      {"memory_kept_mib", "MiB", Better::lower, "Device memory still in use after the processes had gone"}};
}

void await_recovery(TrialContext& context, const std::string& device, Time since, const char* after_what) {
  const Time deadline = patience_deadline(context);
  for (int refused = 0;; ++refused) {
    Worker& worker = context.start_worker(device, {.role = "restart", .may_be_refused = true});
    const auto refusal = context.refusal_of(worker);
    if (!refusal) {
      context.trial().metrics["recovery_s"] = Seconds(Clock::now() - since).count();
      context.trial().metrics["restarts_refused"] = refused;
      await_ready(context, worker);
      context.finish({&worker});
      return;
    }
    // A failed build comes from what a killed compiler left in the cache. That is a failure and not a
    // refusal, even if the next process repairs the cache.
    if (refusal->phase == Phase::build) TrialContext::treat_as_failure(worker);
    if (Clock::now() >= deadline) {
      context.violation(
          "locked-out",
          fmt::format("{:.1f} s after {}, new processes are still refused on {}: {}",
                      Seconds(Clock::now() - since).count(), after_what, device, refusal->message),
          *refusal);
    }
    context.wait_until(Clock::now() + between_tries);
  }
}

void await_memory(TrialContext& context, const std::string& device, const std::vector<GpuSample>& before) {
  const auto baseline = used_mib(before, device);
  if (!baseline) return;
  if (other_users_on(context, device) > 0) {
    context.trial().warnings.push_back(fmt::format(
        "whether device memory was freed was not checked, since other processes were using {}", device));
    return;
  }
  if (!sample_for(before, device)->lists_all_users) {
    context.trial().warnings.push_back(fmt::format(
        "whether device memory was freed was not checked, since other accounts' use of {} cannot be seen",
        device));
    return;
  }
  for (const Time deadline = patience_deadline(context);; context.wait_until(Clock::now() + between_tries)) {
    const auto samples = context.gpus().sample();
    const auto used = used_mib(samples, device);
    if (!used) return;
    const double kept = std::max(*used - *baseline, 0.0);
    if (kept <= tolerated_mib) {
      context.trial().metrics["memory_kept_mib"] = kept;
      return;
    }
    if (Clock::now() < deadline) continue;
    if (has_new_user(context, users_on(before, device), users_on(samples, device))) {
      context.unsupported(
          "{:.0f} MiB of device memory on {} was not freed, but it may belong to another process, which "
          "clrig cannot identify",
          kept, device);
    }
    context.violation("memory-leak",
                      fmt::format("{:.0f} MiB of device memory on {} was not freed", kept, device));
  }
}

}  // namespace clrig
