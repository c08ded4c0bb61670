#include <fmt/format.h>

#include <algorithm>

#include "harness/model/cells.hpp"
#include "harness/protocol/json.hpp"
#include "harness/results/export.hpp"
#include "harness/util/containers.hpp"

namespace clrig {
namespace {

// The driver comes last, so that compare.py can set two drivers side by side with a filter.
std::string name_for(const CellTrials& cell, bool by_host) {
  const Trial& trial = cell.first();
  std::string name = trial.scenario;
  for (const auto& [axis, value] : trial.axes) name += fmt::format("/{}:{}", axis, to_text(value));
  if (by_host) name += "/host:" + trial.host;
  return fmt::format("{}/device:{}/driver:{}", name, cell.device_ids(), trial.driver.name);
}

// A rate becomes the time for one of its units, such as a gigabyte.
void add_time(double value, const Metric& unit, Json& entry) {
  const bool is_rate = unit.better == Better::higher;
  if (is_rate && value <= 0) return;
  entry["real_time"] = entry["cpu_time"] = is_rate ? 1e9 / value : value;
  entry["time_unit"] = is_rate ? "ns" : unit.unit;
  if (unit.unit == "µs") entry["time_unit"] = "us";
}

Json repetition(const Run& run, const Trial& trial, const CellTrials& cell, const std::string& name,
                std::size_t family) {
  Json entry{{"name", name},
             {"family_index", family},
             {"per_family_instance_index", 0},
             {"run_name", name},
             {"run_type", "iteration"},
             {"repetitions", cell.trials.size()},
             {"repetition_index", trial.trial},
             {"threads", 1},
             {"iterations", 1}};
  if (trial.emulated) entry["label"] = "emulated";
  if (trial.failure) {
    // A failed trial gets no time at all, since a zero would read as a speed-up.
    entry["error_occurred"] = true;
    entry["error_message"] = fmt::format("{}: {}", name_of(trial.outcome), trial.failure->message);
  }
  if (const auto rate = trial.metrics.find("throughput"); rate != trial.metrics.end()) {
    add_time(rate->second, {.better = Better::higher}, entry);
    entry["items_per_second"] = rate->second;
  }
  if (const Metric* unit = run.rate_metric(trial.axes); unit != nullptr && trial.metrics.contains("value"))
    add_time(trial.metrics.at("value"), *unit, entry);
  for (const auto& [metric, value] : trial.metrics)
    entry[contains(trial.lower_bounds, metric) ? metric + "_at_least" : metric] = value;
  return entry;
}

}  // namespace

std::string to_gbench(const Run& run) {
  Json context{{"executable", "clrig"}, {"json_schema_version", 1}};
  if (!run.manifest.sittings.empty()) {
    const Sitting& sitting = run.manifest.sittings.front();
    context["date"] = sitting.started;
    context["host_name"] = sitting.host.name;
    context["num_cpus"] = sitting.host.cores;
    context["clrig_version"] = sitting.clrig_version;
  }
  Json benchmarks = Json::array();
  // compare.py fails on an entry of `benchmarks` that has no time.
  Json untimed = Json::array();
  std::size_t family = 0;
  const bool by_host = run.has_several_hosts();
  for (const auto& cell : group_by_cell(run.records())) {
    const std::string name = name_for(cell, by_host);
    for (const Trial* trial : cell.trials) {
      const Json entry = repetition(run, *trial, cell, name, family);
      (entry.contains("real_time") ? benchmarks : untimed).push_back(entry);
    }
    ++family;
  }
  context["untimed_trials"] = untimed;
  return dump({{"context", context}, {"benchmarks", benchmarks}}, 2) + '\n';
}

}  // namespace clrig
