#include "harness/runner/more_trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "harness/analysis/compare/more_trials.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// The time left for added trials. It uses the trials' own durations, so that a resume does not reset it.
Seconds time_within_cap(const Run& run) {
  Seconds first{};
  Seconds added{};
  for (const Trial& trial : run.trials)
    (trial.trial < run.manifest.plan.trials ? first : added) += Seconds(trial.duration_s);
  return std::max<Seconds>(std::chrono::minutes(10), 2 * first) - added;
}

}  // namespace

void add_trials(RunWriter& writer, PlanRunner& runner, RunListener& listener, const Judge& judge,
                double margin_percent, std::optional<Time> deadline) {
  constexpr int no_cap = std::numeric_limits<int>::max();
  const Run& run = writer.run();
  // A wedged device leaves trials undone.
  while (run.recorded() == run.planned()) {
    const auto analyses = judge(run);
    if (deadline && analyses.empty() && !run.manifest.plan.more_trials)
      listener.remark("--budget adds no trials, since the run has no two drivers to compare");
    const AddedTrialLimits limits = deadline ? AddedTrialLimits{*deadline - Clock::now(), no_cap}
                                             : AddedTrialLimits{time_within_cap(run)};
    const auto additions = choose_added_trials(run, analyses, margin_percent, limits);
    if (additions.empty()) {
      const auto left = choose_added_trials(run, analyses, margin_percent, {.trials = no_cap});
      if (left.empty()) return;
      listener.remark(
          deadline
              ? "The budget is too small to add trials to the cases that are still undecided"
              : fmt::format(
                    "Stopped at the limit on trials or time, with {} undecided; --budget raises the limit",
                    counted(left.size(), "case")));
      return;
    }
    listener.remark(fmt::format("Adding trials to {}", counted(additions.size(), "undecided case")));
    for (const AddedTrials& more : additions) writer.plan_trials(more.cell_ids, more.trials);
    runner.finish_plan();
  }
}

}  // namespace clrig
