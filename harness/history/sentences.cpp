#include "harness/history/sentences.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/support/text.hpp"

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
    causes.push_back(fmt::format("{} came in, after {}", text_of(is), text_of(was)));
  } else if (was.version.empty() || is.version.empty()) {
    causes.push_back(fmt::format("whether the version of {} changed is not known", is.name));
  } else {
    causes.push_back("the driver's version did not change: " + text_of(is));
  }
  for (const auto& [what, before, after] : change.also_changed)
    causes.push_back(fmt::format(R"({} changed from "{}" to "{}")", what, before, after));
  return causes;
}

std::string answer_of(const History& history) {
  if (const std::size_t standing = history.standing(); standing > 0)
    return fmt::format("{} for the worse still {}.", counted(standing, "change"),
                       standing == 1 ? "stands" : "stand");
  if (std::ranges::count(history.unconfirmed, Verdict::worse, &ChangePoint::verdict) > 0)
    return "The newest runs look worse, but are too few to be sure. `clrig compare` judges one run by its "
           "trials.";
  const std::size_t too_short = history.too_short();
  const auto is_judged = [](const SeriesRow& row) {
    return !row.too_short && !row.ended && row.name.metric != failure_rate_metric;
  };
  if (history.series.empty()) return "Nothing was judged.";
  if (too_short > 0 && std::ranges::none_of(history.series, is_judged))
    return "Too few runs to show a change in speed.";
  return too_short > 0 ? "No change for the worse stands, but some series are too short to show one."
                       : "No change for the worse stands.";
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
