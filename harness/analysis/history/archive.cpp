#include "harness/analysis/history/archive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "harness/model/inputs.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::history {
namespace {

std::chrono::sys_seconds time_of(const Trial& trial, const Run& run) {
  std::tm parts{};
  if (strptime(trial.started.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) {
    throw UsageError(fmt::format(R"({}: trial {} started at "{}"; expected a time like 2026-01-05T09:30:00Z)",
                                 run.path.string(), trial.id, trial.started));
  }
  return std::chrono::sys_seconds(std::chrono::seconds(timegm(&parts)));
}

// Trial ids repeat from run to run. The first line of a journal does not, and a resume leaves it alone.
std::string identity_of(const Run& run) {
  const Trial& first = run.trials.front();
  std::string text =
      fmt::format("{} {} {} {} {}", run.manifest.seed, first.id, first.host, first.started, first.duration_s);
  for (const auto& metric : first.metrics) text += fmt::format(" {}", metric.second);
  return stable_hash(text);
}

std::string text_of(const Environment& env) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : env) settings.push_back(fmt::format("{}={}", name, value));
  return join(settings, " ");
}

RunEnvironment environment_in(const Sitting& sitting, const DriverRecord& driver) {
  const Host& host = sitting.host;
  RunEnvironment found{.driver = driver.name,
                       .version = driver.version,
                       .platform = driver.platform,
                       .machine = host.name,
                       .hardware = fmt::format("hosts with {} cores of {}", host.cores, host.cpu),
                       .facts = {{"planted faults", join(driver.inject)},
                                 {"driver environment", text_of(driver.env)},
                                 {"host", host.name},
                                 {"host environment", text_of(host.env)},
                                 {"kernel", host.kernel},
                                 {"os", host.os},
                                 {"cpu", host.cpu},
                                 {"cores", std::to_string(host.cores)},
                                 {"clrig", sitting.clrig_version}}};
  if (!driver.build_id.empty()) found.facts["build id"] = driver.build_id;
  return found;
}

RunEnvironment environment_of(const CellTrials& cell, const Run& run) {
  const Trial& trial = cell.first();
  RunEnvironment found;
  int best = 0;
  for (const Sitting& sitting : run.manifest.sittings) {
    for (const DriverRecord& driver : sitting.drivers) {
      const int fit =
          1 + (sitting.host.name == trial.host ? 2 : 0) + (driver.version == trial.driver.version ? 1 : 0);
      if (driver.name != trial.driver.name || fit <= best) continue;
      best = fit;
      found = environment_in(sitting, driver);
    }
  }
  found.driver = trial.driver.name;
  found.version = trial.driver.version;
  found.machine = trial.host + ' ' + cell.device_ids();
  found.facts["host"] = trial.host;
  found.facts["device"] = cell.device_ids();
  found.facts["device model"] = cell.models();
  if (trial.workload_library) found.facts[program_fact] = *trial.workload_library;
  if (trial.workload_version) found.facts["workload version"] = std::to_string(*trial.workload_version);
  return found;
}

SeriesSubject subject_of(const Trial& trial) {
  std::vector<std::string> models;
  models.reserve(trial.devices.size());
  for (const auto& device : trial.devices) models.push_back(device.name.model);
  return {trial.scenario, trial.axes, join(models, " + ")};
}

}  // namespace

bool RunEnvironment::same_driver(const RunEnvironment& other) const {
  const auto same = [&](const char* fact) {
    return !facts.contains(fact) || !other.facts.contains(fact) || facts.at(fact) == other.facts.at(fact);
  };
  return driver == other.driver && version == other.version && same("build id") && same("planted faults");
}

void RunArchive::add_failure(const Trial& trial, Outcomes& outcomes) const {
  if (!is_failure(trial.outcome) || expectation_for(trial, known_) != nullptr) return;
  ++outcomes.signatures[signature_in(trial)];
  if (trial.outcome == Outcome::wrong_result) outcomes.wrong_results.insert(signature_in(trial));
}

void RunArchive::add_figures(const Run& run, const CellTrials& cell, CellSample& sample) {
  const auto metrics = run.judged_metrics(cell.first().axes);
  for (const auto& [inputs, part] : split_by_inputs(cell)) {
    const auto buffers = part.values("buffer_mib");
    for (const Metric& metric : metrics) {
      const auto values = part.values(metric.name);
      if (values.empty() || metric.better == Better::neither) continue;
      if (median(values) <= 0) {
        if (!metric.tolerance) {
          add_once(notes_, fmt::format("Runs in which {} of {} is not positive are left out of its series.",
                                       metric.name, cell.title()));
        }
        continue;
      }
      const MeasuredQuantity measure{
          .metric = metric.name,
          .workload_version = inputs.workload_version,
          .buffer_mib = buffers.empty() ? std::nullopt : std::optional(median(buffers)),
          .better = metric.better,
          .declared = &metrics_.try_emplace(metric.name, metric).first->second,
          .images_digest = inputs.images_digest};
      sample.figures.push_back(
          {&*measures_.insert(measure).first, median(values), part.is_bounded(metric.name)});
    }
  }
}

void RunArchive::add_cells(const Run& run, RunSummary& summary) {
  for (const CellTrials& cell : group_by_cell(run.cell_trials())) {
    CellSample sample{.subject = &*subjects_.insert(subject_of(cell.first())).first,
                      .environment = &*environment_.insert(environment_of(cell, run)).first,
                      .emulated = std::ranges::any_of(cell.trials, &Trial::emulated),
                      .outcomes = {cell.count(Outcome::pass), cell.telling()}};
    for (const Trial* trial : cell.trials) add_failure(*trial, sample.outcomes);
    add_figures(run, cell, sample);
    summary.samples.push_back(std::move(sample));
  }
}

// Each driver's sitting counts as one trial.
void RunArchive::add_outside(const Run& run, RunSummary& summary) {
  for (const Sitting& sitting : run.manifest.sittings) {
    for (const DriverRecord& driver : sitting.drivers) {
      CellSample sample{.subject = &*subjects_.insert({outside_scenario}).first,
                        .environment = &*environment_.insert(environment_in(sitting, driver)).first,
                        .emulated = driver.emulated};
      Outcomes& outcomes = sample.outcomes;
      add_failure({.scenario = discovery_scenario,
                   .driver = {driver.name, driver.version},
                   .outcome = driver.outcome,
                   .failure = driver.failure},
                  outcomes);
      for (const Trial& incident : sitting.incidents) {
        if (incident.driver.name == driver.name) add_failure(incident, outcomes);
      }
      for (auto& signature : outcomes.signatures) signature.second = 1;
      outcomes.passes = outcomes.signatures.empty() && driver.outcome == Outcome::pass ? 1 : 0;
      outcomes.trials = outcomes.signatures.empty() ? outcomes.passes : 1;
      summary.samples.push_back(std::move(sample));
    }
  }
}

void RunArchive::add(const Run& run) {
  if (const auto& purpose = run.manifest.purpose) {
    notes_.push_back(fmt::format("{} is left out, since {} chose its trials by their results.",
                                 run.path.string(), *purpose));
    return;
  }
  if (run.trials.empty()) {
    notes_.push_back(run.path.string() + " has no trials.");
    return;
  }
  const Trial& first = *std::ranges::min_element(run.trials, {}, &Trial::started);
  RunSummary summary{run.path, first.started, time_of(first, run), run.trials.size(), run.shortfall()};
  add_cells(run, summary);
  add_outside(run, summary);
  RunSummary& kept = runs_[identity_of(run)];
  const bool is_copy = kept.trials > 0;
  if (summary.trials > kept.trials) std::swap(summary, kept);
  if (is_copy)
    notes_.push_back(fmt::format("{} is a copy of {}, which counts once.", summary.path, kept.path));
}

std::vector<const RunSummary*> RunArchive::runs() const {
  std::vector<const RunSummary*> ordered;
  ordered.reserve(runs_.size());
  for (const auto& run : runs_) ordered.push_back(&run.second);
  std::ranges::sort(ordered, {}, [](const RunSummary* run) { return std::tie(run->time, run->path); });
  return ordered;
}

}  // namespace clrig::history
