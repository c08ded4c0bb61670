#include "harness/cli/report_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/analysis/failures.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/fleet/fleet.hpp"
#include "harness/process/crew.hpp"
#include "harness/protocol/json.hpp"
#include "harness/results/reader.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/files.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

// What the page calls a run's drivers and devices. With many hosts, the devices of a model are shown as one.
class Labels {
 public:
  Labels(std::span<const Run> runs, std::size_t run)
      : run_(runs.size() > 1 ? run + 1 : 0), hosts_(count_hosts(runs.subspan(run, 1))) {
    if (!by_model()) return;
    for (const Trial& trial : runs[run].trials) {
      devices_[trial.device.model].emplace(trial.host, trial.device.id);
      if (belongs_to_cell(trial)) versions_[trial.driver.name].insert(trial.driver.version);
    }
    for (const Sitting& sitting : runs[run].manifest.sittings) {
      for (const DriverRecord& driver : sitting.drivers) planted_[driver.name].insert(driver.emulated);
    }
  }

  [[nodiscard]] bool by_model() const { return hosts_ > most_hosts_shown; }
  [[nodiscard]] bool several_hosts() const { return hosts_ > 1; }

  // What tells one line of a chart from another.
  [[nodiscard]] std::string series(const Trial& trial) const {
    const auto& [name, version] = trial.driver;
    std::string text = run_ > 0 || varies(versions_, name) ? name + ' ' + version : name;
    if (trial.emulated && varies(planted_, name)) text += " with planted faults";
    return run_ > 0 ? fmt::format("{} (run {})", text, run_) : text;
  }
  [[nodiscard]] std::string host(const Trial& trial) const { return by_model() ? "all nodes" : trial.host; }
  [[nodiscard]] DeviceName device(const Trial& trial) const {
    const auto alike = devices_.find(trial.device.model);
    if (alike == devices_.end() || trial.device.model.empty()) return trial.device;
    return {counted(alike->second.size(), "device"), trial.device.model};
  }

 private:
  static bool varies(const auto& by_driver, const std::string& name) {
    return by_driver.contains(name) && by_driver.at(name).size() > 1;
  }

  // From 1, or 0 if it is the only one.
  std::size_t run_;
  std::size_t hosts_;
  std::map<std::string, std::set<std::pair<std::string_view, std::string_view>>> devices_;
  std::map<std::string, std::set<std::string_view>> versions_;
  std::map<std::string, std::set<bool>> planted_;
};

// One for each different set-up, the commonest first.
std::vector<Sitting> typical_sittings(const Run& run) {
  std::map<std::string, std::vector<const Sitting*>> by_setup;
  for (const Sitting& sitting : run.manifest.sittings) {
    const Host& host = sitting.host;
    Json setup = Json::array({sitting.clrig_version, host.os, host.kernel, host.cpu, host.cores});
    for (const DriverRecord& driver : sitting.drivers) {
      setup.push_back({driver.name, driver.version, driver.build_id, driver.inject, driver.outcome});
      for (const Device& device : driver.devices) setup.push_back(device.model);
      for (const GpuFacts& gpu : driver.gpus)
        setup.push_back({encode(gpu.vbios), encode(gpu.compute_mode), encode(gpu.power_limit_w)});
    }
    by_setup[dump(setup)].push_back(&sitting);
  }
  std::multimap<std::size_t, Sitting, std::greater<>> by_hosts;
  for (const auto& [setup, alike] : by_setup) {
    std::set<std::string_view> hosts;
    for (const Sitting* sitting : alike) hosts.insert(sitting->host.name);
    Sitting& example = by_hosts.emplace(hosts.size(), *alike[0])->second;
    if (hosts.size() > 1) example.host.name += fmt::format(", and {} more like it", hosts.size() - 1);
  }
  std::vector<Sitting> typical;
  typical.reserve(by_hosts.size());
  for (auto& entry : by_hosts) typical.push_back(std::move(entry.second));
  return typical;
}

// A trial that failed in ordinary use has that basis in place of its cell's.
std::optional<Basis> basis_in(const CellTrials& cell) {
  const auto unfailed = std::ranges::find_if_not(cell.trials, is_failure, &Trial::outcome);
  return (unfailed != cell.trials.end() ? **unfailed : cell.first()).basis;
}

Json cell_model(const CellTrials& cell, std::span<const Run> runs, std::size_t run, const Labels& labels) {
  const Trial& first = cell.first();
  std::map<std::string, int> outcomes;
  std::vector<std::string> warnings;
  Json metrics = Json::object();
  for (const Trial* trial : cell.trials) {
    ++outcomes[std::string(name_of(trial->outcome))];
    // A fleet's may each have a figure of their own.
    constexpr std::size_t most_warnings = 10;
    if (labels.by_model() && warnings.size() >= most_warnings) continue;
    for (const auto& warning : trial->warnings) add_once(warnings, warning);
    if (trial->outcome == Outcome::unsupported && trial->failure) add_once(warnings, trial->failure->message);
  }
  for (const Metric& metric : runs[run].manifest.metrics) {
    const auto values = cell.values(metric.name);
    if (values.empty()) continue;
    const auto [min, max] = std::ranges::minmax(values);
    metrics[metric.name] = {{"median", median(values)},
                            {"min", min},
                            {"max", max},
                            {"n", values.size()},
                            {"lower_bound", cell.is_bounded(metric.name)}};
  }
  Json observed = Json::array();
  for (const auto& [seen, count] : cell.observations()) {
    observed.push_back(encode(seen));
    observed.back()["count"] = count;
  }
  const Metric* rate = runs[run].rate_metric(first.axes);
  return {{"run", run},
          {"series", labels.series(first)},
          {"scenario", first.scenario},
          {"axes", encode(first.axes)},
          {"host", labels.host(first)},
          {"driver", encode(first.driver)},
          {"device", encode(labels.device(first))},
          {"device_count", first.devices.size()},
          {"emulated", first.emulated},
          {"basis", encode(basis_in(cell))},
          {"trials", cell.trials.size()},
          {"outcomes", outcomes},
          {"rate_metric", rate != nullptr ? rate->name : ""},
          {"metrics", metrics},
          {"observed", observed},
          {"remarks", failure_remarks(cell)},
          {"facts", cell.facts()},
          {"warnings", warnings}};
}

Json failure_model(const FailureGroup& group, const Run& run, const Labels& labels,
                   const Expectations& expectations) {
  Json places = Json::array();
  for (const auto& cell : group.cells) {
    places.push_back({{"series", labels.series(cell.first())},
                      {"scenario", cell.first().scenario},
                      {"axes", encode(cell.first().axes)},
                      {"device", encode(labels.device(cell.first()))},
                      {"hosts", labels.several_hosts() ? hosts_of(cell.trials) : ""},
                      {"count", cell.trials.size()},
                      {"expected", encode(reason_for_failures(cell, expectations))}});
  }
  return {{"signature", group.failure.signature},
          {"outcome", encode(group.example->outcome)},
          {"count", group.count},
          {"emulated", group.example->emulated},
          {"basis", group.footing ? encode(group.example->basis) : Json()},
          {"failure", encode(group.failure)},
          {"stacks", read_stacks(run, *group.example)},
          {"evidence", group.example->evidence.value_or("")},
          {"where", places}};
}

Json statement_in(const Run& run) {
  const fs::path file = run.path / verdict_file;
  if (!run.manifest.purpose || !fs::exists(file)) return nullptr;
  const Json verdict = Json::parse(read_input(file), nullptr, false);
  if (!verdict.is_object() || !verdict.contains("statement")) throw UsageError(file.string() + " is damaged");
  return verdict["statement"];
}

// Of the last run.
Json fleet_model(std::span<const Run> runs, const CompareOptions& options) {
  if (count_hosts(runs.last(1)) < 2) return nullptr;
  const fleet::View view = fleet::view_of(runs.last(1), options);
  Json model = encode(view);
  for (const fleet::Doubt& doubt : view.cannot_tell) model["doubts"].push_back(doubt.sentence());
  return model;
}

Json comparison_model(std::span<const Run> runs, const CompareOptions& options) {
  const auto analysis = analysis_of(runs, options);
  Json model = encode(analysis);
  if (!analysis) return model;
  for (std::size_t i = 0; i < analysis->comparisons.size(); ++i) {
    const Comparison& row = analysis->comparisons[i];
    if (row.nodes) model["comparisons"][i]["device"]["id"] = counted(*row.nodes, "node");
    if (row.among_hosts) model["comparisons"][i]["device"]["id"] = row.place();
  }
  return model;
}

Json report_model(std::span<const Run> runs, const CompareOptions& options) {
  const Json statement = statement_in(runs.back());
  Json model{{"clrig_version", CLRIG_VERSION},
             {"runs", Json::array()},
             {"metrics", Json::array()},
             {"cells", Json::array()},
             {"failures", Json::array()},
             {"statement", statement},
             {"fleet", fleet_model(runs, options)},
             {"comparison", statement.is_null() ? comparison_model(runs, options) : Json()}};
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    // A verdict on stored runs alone has no trials of its own.
    if (!statement.is_null() && run.manifest.plan.drivers.empty()) continue;
    const Labels labels(runs, i);
    model["runs"].push_back(
        {{"path", run.path.string()},
         {"seed", run.manifest.seed},
         {"note", encode(run.manifest.plan.note)},
         {"planned", run.planned()},
         {"recorded", run.recorded()},
         {"shortfall", encode(run.shortfall())},
         {"sittings", encode(labels.by_model() ? typical_sittings(run) : run.manifest.sittings)}});
    for (const auto& metric : run.manifest.metrics) model["metrics"].push_back(encode(metric));
    for (const auto& cell : (labels.by_model() ? group_by_model : group_by_cell)(run.cell_trials()))
      model["cells"].push_back(cell_model(cell, runs, i, labels));
    for (const auto& group : group_failures(run))
      model["failures"].push_back(failure_model(group, run, labels, options.expectations));
  }
  return model;
}

// A distribution's Python packages are visible to its own interpreter, which need not be the first on PATH.
std::string find_python() {
  if (const auto chosen = environment_variable("CLRIG_PYTHON")) return *chosen;
  auto candidates = find_programs("python3");
  if (fs::exists("/usr/bin/python3")) candidates.emplace_back("/usr/bin/python3");
  constexpr const char* check =
      "import sys; from importlib.util import find_spec; "
      "sys.exit(not (sys.version_info >= (3, 10) and find_spec('matplotlib') and find_spec('jinja2')))";
  for (const auto& python : candidates) {
    if (!run_tool({python, "-c", check}).problem) return python;
  }
  throw std::runtime_error(
      "reports need Python 3.10 or later with matplotlib and Jinja2 (Debian: python3-matplotlib "
      "python3-jinja2); "
      "CLRIG_PYTHON can name the interpreter");
}

}  // namespace

std::optional<Analysis> analysis_of(std::span<const Run> runs, const CompareOptions& options) {
  if (runs.size() == 1 && runs[0].manifest.plan.drivers.size() < 2) return std::nullopt;
  Analysis analysis = compare(runs, options);
  if (analysis.comparisons.empty() && analysis.findings.empty()) return std::nullopt;
  return analysis;
}

void write_report(std::span<const Run> runs, const fs::path& file, const CompareOptions& options) {
  const std::string python = find_python();
  const Keeper scratch;
  const fs::path model = scratch.scratch() / "model.json";
  replace_file(model, dump(report_model(runs, options)));
  // Not -m, which would put the current folder first on the module path.
  constexpr const char* start =
      "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module('clrig_report', "
      "run_name='__main__')";
  const auto result = run_tool({python, "-B", "-c", start, own_file("share/clrig/python"), model, file});
  if (result.problem)
    throw std::runtime_error(fmt::format("{} {}:\n{}", python, *result.problem, trim(result.output)));
}

std::optional<fs::path> try_report(std::span<const Run> runs, const CompareOptions& options) try {
  fs::path file = runs.back().path / report_file;
  write_report(runs, file, options);
  return file;
} catch (const std::exception& error) {
  complain(std::string("no report was written: ") + error.what());
  return std::nullopt;
}

}  // namespace clrig
