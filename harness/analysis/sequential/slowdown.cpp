#include "harness/analysis/sequential/slowdown.hpp"

#include <algorithm>

#include "harness/analysis/sequential/sequential_test.hpp"

namespace clrig {

Metric Scales::metric(const std::string& name) const {
  const auto found = std::ranges::find(manifest->metrics, name, &Metric::name);
  return found == manifest->metrics.end() ? Metric{name} : *found;
}

std::vector<Comparison> weigh(const CellTrials& older, const CellTrials& newer, const Scales& scales,
                              double false_alarm_percent) {
  Run run{.manifest = {.plan = {.drivers = {"older", "newer"}},
                       .metrics = scales.manifest->metrics,
                       .rate_metrics = scales.manifest->rate_metrics}};
  for (const auto& [cell, name] : {std::pair(&older, "older"), std::pair(&newer, "newer")}) {
    for (const Trial* trial : cell->trials) {
      // One cell a side, although a stored side may pool several devices.
      Trial& copy = run.trials.emplace_back(*trial);
      copy.driver = {name};
      copy.host.clear();
      copy.devices = {{copy.device = {}}};
    }
  }
  auto rows = compare({&run, 1},
                      {.margin_percent = scales.margin_percent, .false_alarm_percent = false_alarm_percent})
                  .comparisons;
  std::erase_if(rows, [](const Comparison& row) { return row.metric == failure_rate_metric || !row.ratio; });
  return rows;
}

std::optional<Comparison> measure(TrialSource& older, TrialSource& newer, std::size_t subject,
                                  const std::string& metric, const Scales& scales, std::mt19937_64& random,
                                  const std::function<bool(const Comparison&)>& suffices) {
  const bool stored = newer.is_stored();
  const int looks = stored ? 1 : most_looks;
  CellTrials before = stored ? older.drawn(subject) : CellTrials{};
  CellTrials after = stored ? newer.drawn(subject) : CellTrials{};
  std::optional<Comparison> found;
  for (int look = 0; look < looks && !(found && suffices(*found)); ++look) {
    for (int round = 0; round < scales.trials && !stored; ++round) {
      const auto [one, other] = draw_both(older, newer, subject, random);
      if (one == nullptr || other == nullptr) break;
      before.trials.push_back(one);
      after.trials.push_back(other);
    }
    const auto rows = weigh(before, after, scales, default_false_alarm_percent / looks);
    const auto row = std::ranges::find(rows, metric, &Comparison::metric);
    if (row == rows.end()) break;
    found = *row;
  }
  return found;
}

}  // namespace clrig
