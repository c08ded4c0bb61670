#include "harness/analysis/sequential/slowdown.hpp"

#include <algorithm>

#include "harness/analysis/sequential/sequential_test.hpp"

namespace clrig {

Metric MetricSettings::metric(const std::string& name) const {
  const auto found = std::ranges::find(manifest->metrics, name, &Metric::name);
  return found == manifest->metrics.end() ? Metric{name} : *found;
}

Sampling sampling_of(const TrialSource& older, const TrialSource& newer) {
  return older.identity().run == newer.identity().run ? Sampling::one_run : Sampling::separate_runs;
}

std::vector<Comparison> compare_metrics(const CellTrials& older, const CellTrials& newer, Sampling sampling,
                                        const MetricSettings& scales, double false_alarm_percent) {
  const bool separate = sampling == Sampling::separate_runs;
  // Separate runs are paired by their driver's name.
  const char* newer_name = separate ? "older" : "newer";
  Run empty{.manifest = {.plan = {.drivers = {"older"}},
                         .metrics = scales.manifest->metrics,
                         .rate_metrics = scales.manifest->rate_metrics}};
  if (!separate) empty.manifest.plan.drivers.emplace_back(newer_name);
  std::vector<Run> runs(separate ? 2 : 1, empty);
  // Each side becomes one cell, even if it pools several devices. The device type sets the noise
  // between runs.
  const bool on_processor = !older.trials.empty() && is_cpu_id(older.first().device.id);
  const auto add = [&](const CellTrials& cell, const char* driver, Run& run) {
    for (const Trial* trial : cell.trials) {
      Trial& copy = run.trials.emplace_back(*trial);
      copy.driver = {driver};
      copy.host.clear();
      copy.devices = {{copy.device = {on_processor ? "cpu" : "gpu"}}};
    }
  };
  add(older, "older", runs.front());
  add(newer, newer_name, runs.back());
  auto rows =
      compare(runs, {.margin_percent = scales.margin_percent, .false_alarm_percent = false_alarm_percent})
          .comparisons;
  std::erase_if(rows, [](const Comparison& row) { return row.metric == failure_rate_metric || !row.ratio; });
  return rows;
}

std::optional<Comparison> measure(TrialSource& older, TrialSource& newer, std::size_t subject,
                                  const std::string& metric, const MetricSettings& scales,
                                  std::mt19937_64& random,
                                  const std::function<bool(const Comparison&)>& suffices) {
  const bool stored = newer.is_stored();
  const int batches = stored ? 1 : most_batches;
  CellTrials before = stored ? older.drawn(subject) : CellTrials{};
  CellTrials after = stored ? newer.drawn(subject) : CellTrials{};
  std::optional<Comparison> found;
  for (int batch = 0; batch < batches && !(found && suffices(*found)); ++batch) {
    for (int round = 0; round < scales.trials && !stored; ++round) {
      const auto [one, other] = draw_both(older, newer, subject, random);
      if (one == nullptr || other == nullptr) break;
      before.trials.push_back(one);
      after.trials.push_back(other);
    }
    const auto rows = compare_metrics(before, after, sampling_of(older, newer), scales,
                                      default_false_alarm_percent / batches);
    const auto row = std::ranges::find(rows, metric, &Comparison::metric);
    if (row == rows.end()) break;
    found = *row;
  }
  return found;
}

}  // namespace clrig
