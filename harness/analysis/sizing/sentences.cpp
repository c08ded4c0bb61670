#include "harness/analysis/sizing/sentences.hpp"

#include <fmt/format.h>

#include "harness/util/text.hpp"

namespace clrig::sizing {

std::string question_of(const Sizing& sizing) {
  return fmt::format("For {} {} of {}{}, with {}% headroom", sizing.demand, sizing.unit, to_text(sizing.job),
                     sizing.p99_ms ? fmt::format(", within a p99 of {} ms", *sizing.p99_ms) : "",
                     sizing.headroom_percent);
}

std::vector<std::string> answer_of(const Sizing& sizing) {
  if (sizing.explanation) return {*sizing.explanation};
  const Option& best = sizing.options.front();
  const Fit& fit = best.fit;
  std::string latency;
  if (fit.measured_p99_ms) {
    latency =
        fmt::format(" Paced trials confirmed it, with a p99 of at most {} ms.", figure(*fit.measured_p99_ms));
  } else if (fit.predicted_p99_ms) {
    latency = fmt::format(" p99 is predicted to stay within {} ms; no paced run has shown that yet.",
                          figure(*fit.predicted_p99_ms));
  }
  const auto amount = [](std::optional<double> value) { return value ? figure(*value) : ""; };
  return {fmt::format("{}{}, with {} process{} on each: {}.",
                      counted(static_cast<std::size_t>(best.devices_needed), "device"),
                      sizing.spares > 0 ? fmt::format(" ({} of them spare)", sizing.spares) : "",
                      fit.processes, fit.processes == 1 ? "" : "es", best.setup.title()),
          fmt::format("Each serves {} of its capacity of {} {}.{}", amount(fit.load), amount(fit.capacity),
                      sizing.unit, latency)};
}

std::vector<std::string> remarks_on(const Option& option) {
  std::vector<std::string> lines;
  if (const auto& ceiling = option.ceiling)
    lines.push_back(fmt::format("The ceiling of processes on one device is {}{}.",
                                ceiling->lower_bound ? "at least " : "", ceiling->processes));
  if (const auto& use = option.host_use; use && option.setup.cpu_only) {
    lines.push_back(fmt::format("One device here is the processor of {}, with {}.", use->host,
                                counted(static_cast<std::size_t>(use->cores), "core")));
  } else if (use) {
    lines.push_back(fmt::format("Each device needs {:.1f} cores like those of {} to reach that capacity.",
                                use->cores_used, use->host));
  }
  return lines;
}

}  // namespace clrig::sizing
