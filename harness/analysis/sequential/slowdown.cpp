#include "harness/analysis/sequential/slowdown.hpp"

#include <algorithm>

#include "harness/analysis/sequential/sequential_test.hpp"
#include "harness/util/containers.hpp"

namespace clrig {

Metric MetricSettings::metric(const std::string& name) const {
  const Metric* found = find_by(manifest->metrics, name, &Metric::name);
  return found != nullptr ? *found : Metric{name};
}

std::vector<Comparison> compare_metrics(const CellTrials& older, const CellTrials& newer, bool separate_runs,
                                        const MetricSettings& settings, double false_alarm_percent) {
  // Separate runs are paired by their driver's name.
  const char* newer_name = separate_runs ? "older" : "newer";
  Run empty{.manifest = {.plan = {.drivers = {"older"}},
                         .metrics = settings.manifest->metrics,
                         .rate_metrics = settings.manifest->rate_metrics}};
  if (!separate_runs) empty.manifest.plan.drivers.emplace_back(newer_name);
  std::vector<Run> runs(separate_runs ? 2 : 1, empty);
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
      compare(runs, {.margin_percent = settings.margin_percent, .false_alarm_percent = false_alarm_percent})
          .comparisons;
  std::erase_if(rows, [](const Comparison& row) { return row.metric == failure_rate_metric || !row.ratio; });
  return rows;
}

std::optional<Comparison> measure(TrialSource& older, TrialSource& newer, std::size_t cell_index,
                                  const std::string& metric, const MetricSettings& settings,
                                  std::mt19937_64& random,
                                  const std::function<bool(const Comparison&)>& suffices) {
  const bool stored = newer.is_stored();
  const int batches = stored ? 1 : most_batches;
  CellTrials before = stored ? older.drawn(cell_index) : CellTrials{};
  CellTrials after = stored ? newer.drawn(cell_index) : CellTrials{};
  std::optional<Comparison> found;
  for (int batch = 0; batch < batches && !(found && suffices(*found)); ++batch) {
    for (int round = 0; round < settings.trials && !stored; ++round) {
      const auto [one, other] = draw_both(older, newer, cell_index, random);
      if (one == nullptr || other == nullptr) break;
      before.trials.push_back(one);
      after.trials.push_back(other);
    }
    const auto rows = compare_metrics(before, after, are_separate_runs(older, newer), settings,
                                      default_false_alarm_percent / batches);
    const auto row = std::ranges::find(rows, metric, &Comparison::metric);
    if (row == rows.end()) break;
    found = *row;
  }
  return found;
}

}  // namespace clrig
