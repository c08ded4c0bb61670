#include "harness/analysis/sizing/sentences.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::sizing {
namespace {

std::string range_text(const DeviceRange& range) {
  return range.low < range.high ? fmt::format("{} to {}", range.low, range.high) : std::to_string(range.high);
}

}  // namespace

std::string question_of(const Sizing& sizing) {
  return fmt::format("For {} {} of {}{}, with {}% headroom", sizing.demand, sizing.unit, to_text(sizing.job),
                     sizing.p99_ms ? fmt::format(", within a p99 of {} ms", *sizing.p99_ms) : "",
                     sizing.headroom_percent);
}

std::vector<std::string> answer_of(const Sizing& sizing) {
  if (sizing.explanation) return {*sizing.explanation};
  const Option& best = sizing.options.front();
  const Fit& fit = best.fit;
  const auto amount = [](std::optional<double> value) { return value ? figure(*value) : ""; };
  const bool is_range = fit.basis != FitBasis::confirmed && best.devices_range.low < best.devices_range.high;
  std::vector lines{
      fmt::format("{} device{}{}, with {} on each: {}.", devices_text(best),
                  best.devices_needed == 1 ? "" : "s",
                  sizing.spares > 0 ? fmt::format(" ({} of them spare)", sizing.spares) : "",
                  counted_workers(static_cast<std::size_t>(fit.processes), best.setup.sharing_mode),
                  best.setup.title()),
      fmt::format("{} serves {} of its capacity of {} {}.",
                  is_range ? fmt::format("With {}, each", best.devices_needed) : "Each", amount(fit.load),
                  amount(fit.capacity), sizing.unit)};
  if (fit.measured_p99_ms) {
    lines.back() += fmt::format(" Paced trials confirmed it: {} requests had a p99 of {} ms",
                                fit.requests.value_or(0), figure(*fit.measured_p99_ms));
    // Rounded down, since it is never certain.
    if (fit.confidence)
      lines.back() += fmt::format(", so the limit holds with {:.1f}% confidence",
                                  std::min(std::floor(1000 * *fit.confidence), 999.0) / 10);
    lines.back() += '.';
  } else if (fit.predicted_p99_ms) {
    lines.back() += fmt::format(" p99 is predicted to stay within {} ms; no paced run has shown that yet.",
                                figure(*fit.predicted_p99_ms));
    if (sizing.p99_ms && !sizing.is_measured)
      lines.emplace_back(
          "Do not buy on a prediction. Given a plan or scenario in place of runs, `clrig size` measures the "
          "number.");
  }
  if (sizing.p99_ms && fit.basis != FitBasis::confirmed) lines.front() += " This is not confirmed.";
  if (sizing.advice) lines.push_back(*sizing.advice);
  return lines;
}

std::string devices_text(const Option& option) {
  return option.fit.basis == FitBasis::confirmed ? std::to_string(option.devices_needed)
                                                 : range_text(option.devices_range);
}

std::optional<std::string> sharing_advice_of(const Sizing& sizing) {
  if (sizing.options.empty()) return std::nullopt;
  const Option& best = sizing.options.front();
  const auto is_rival = [&](Setup setup) {
    return std::exchange(setup.sharing_mode, best.setup.sharing_mode) != best.setup.sharing_mode &&
           setup == best.setup;
  };
  std::vector<std::string> others;
  for (const Option& option : sizing.options) {
    if (!is_rival(option.setup)) continue;
    // With more trials, it might still turn out to be the best.
    const bool is_open =
        option.devices_range.low < best.devices_needed && option.devices_needed > best.devices_needed;
    others.push_back(fmt::format("sharing={} needs {}", name_of(option.setup.sharing_mode),
                                 is_open ? range_text(option.devices_range) : devices_text(option)));
  }
  for (const Rejection& rejection : sizing.rejected) {
    if (is_rival(rejection.setup))
      others.push_back(
          fmt::format("sharing={} is not shown to serve at all", name_of(rejection.setup.sharing_mode)));
  }
  if (others.empty()) return std::nullopt;
  return fmt::format("On each device, run {}. The fleet then needs {} device{}, while {}.{}",
                     workers_text(static_cast<std::size_t>(best.fit.processes), best.setup.sharing_mode),
                     devices_text(best), best.devices_needed == 1 ? "" : "s", join(others, " and "),
                     crash_warning(best.fit.processes, best.setup.sharing_mode));
}

std::vector<std::string> remarks_on(const Option& option) {
  std::vector<std::string> lines;
  if (const auto [low, high] = option.devices_range;
      option.fit.basis == FitBasis::confirmed && 100 * low < 85 * high)
    lines.push_back(
        fmt::format("Trials did not confirm fewer devices, but rule out only fewer than {}.", low));
  if (const auto& ceiling = option.ceiling)
    lines.push_back(fmt::format("The ceiling of workers on one device is {}{}.",
                                ceiling->lower_bound ? "at least " : "", ceiling->processes));
  if (const auto& use = option.host_use; use && option.setup.cpu_only) {
    lines.push_back(fmt::format("One device here is the processor of {}, with {}.", use->host,
                                counted(static_cast<std::size_t>(use->cores), "core")));
  } else if (use) {
    lines.push_back(fmt::format("Each device needs {:.1f} cores like those of {} to reach that capacity.",
                                use->cores_used, use->host));
  }
  if (const auto& host = option.host_memory_mib) {
    const auto& device = option.device_memory_mib;
    lines.push_back(fmt::format("Each device's workers take {:.0f} MiB of host memory{}.", *host,
                                device ? fmt::format(" and {:.0f} MiB of its own", *device) : ""));
  }
  if (const auto& kilowatts = option.kilowatts) {
    const auto& cost = option.energy_cost_per_hour;
    lines.push_back(fmt::format(
        "The power of {} is {} kW {}{}, without spares, hosts and cooling.",
        counted(static_cast<std::size_t>(option.fit.devices_serving.value_or(0)), "serving device"),
        figure(*kilowatts), option.fit.basis == FitBasis::confirmed ? "at this load" : "flat out",
        cost ? fmt::format(", which costs {} an hour", figure(*cost)) : ""));
  }
  return lines;
}

}  // namespace clrig::sizing
