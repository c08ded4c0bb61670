#include "harness/analysis/history/sentences.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::history {

std::string text_of(const DriverName& driver) {
  return driver.version.empty() ? driver.name : driver.name + ' ' + driver.version;
}

std::string text_of(const Plateau& side, const ChangePoint& change) {
  if (change.signature) return fmt::format("{:.3g}%", 100 * side.value);
  return (side.lower_bound ? "at least " : "") + figure(side.value);
}

std::vector<std::string> causes_of(const ChangePoint& change) {
  const DriverName& was = change.before.edge.driver;
  const DriverName& is = change.after.edge.driver;
  std::vector<std::string> causes;
  if (change.driver_changed) {
    causes.push_back(fmt::format("the driver changed from {} to {}", text_of(was), text_of(is)));
  } else if (was.version.empty() || is.version.empty()) {
    causes.push_back(fmt::format("whether the version of {} changed is not known", is.name));
  } else {
    causes.push_back("the driver's version did not change: " + text_of(is));
  }
  for (const auto& [what, before, after] : change.also_changed)
    causes.push_back(fmt::format("{} changed from {} to {}", what, before, after));
  return causes;
}

std::string answer_of(const History& history) {
  std::vector<std::string> findings;
  if (const std::size_t open = history.open_regressions(); open > 0)
    findings.push_back(counted(open, "open regression") + '.');
  if (!history.wrong_results.empty())
    findings.emplace_back("A driver that is still in use has given wrong results.");
  if (!findings.empty()) return join(findings, " ");
  if (history.series.empty()) return "Cannot tell, since the runs have no trials to judge.";
  if (!history.skipped.empty()) return "Cannot tell, since the runs that were skipped may hide a regression.";
  if (!history.gaps.empty()) return "Cannot tell, since the newest runs left something untested.";
  if (contains(history.unconfirmed, Verdict::worse, &ChangePoint::verdict))
    return "The newest runs look worse, but there are too few to be sure. Add more runs.";
  if (!history.cannot_tell.empty())
    return "Cannot tell, since some cells could not be cleared. No regression was found.";
  return history.too_short() > 0
             ? "No large regression, but some series have too few runs to detect a small one."
             : "No open regression.";
}

std::string totals_of(const History& history) {
  const bool emulated =
      std::ranges::any_of(history.series, [](const SeriesRow& row) { return row.name.emulated; });
  return fmt::format("{}, {} series{}: {}, {}, {} flaky, at a margin of {}%.", counted(history.runs, "run"),
                     history.series.size(), emulated ? " (with emulated trials)" : "",
                     counted(history.change_points.size(), "change point"),
                     counted(history.trends.size(), "trend"), history.flaky.size(), history.margin_percent);
}

}  // namespace clrig::history
