// What a history keeps of each run that it reads.
#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <string_view>

#include "harness/model/expectations.hpp"

namespace clrig::history {

// The scenario of the series for failures in listing devices, warm-ups and health checks.
inline constexpr const char* outside_scenario = "outside-trials";

// What has been absent from fewer runs than this may only be resting.
inline constexpr std::size_t runs_to_end = 10;

struct SeriesSubject {
  std::string scenario;
  Axes axes;
  // Joined by " + " for a cell over several devices.
  std::string model;

  auto operator<=>(const SeriesSubject&) const = default;
};

struct RunEnvironment {
  std::string driver;
  std::string version;
  std::string platform;
  std::string host;
  // Joined by "+". Empty for failures outside trials.
  std::string device_ids;
  // The host's name and the devices' ids.
  std::string machine;
  // What stands for the machine where its name does not recur.
  std::string hardware;
  // Whatever else may explain a change, such as "kernel".
  std::map<std::string, std::string> facts;

  auto operator<=>(const RunEnvironment&) const = default;
  // Empty if the fact was not recorded.
  [[nodiscard]] std::string_view fact(const std::string& name) const;
  // The same library, under the same name and with the same planted faults.
  [[nodiscard]] bool same_driver(const RunEnvironment& other) const;
};

// Figures compare only if all of this is equal.
struct MeasuredQuantity {
  std::string metric;
  std::optional<int> workload_version;
  // A microbenchmark fits its buffers to the memory that the driver reports.
  std::optional<double> buffer_mib;
  Better better = Better::neither;
  // The archive has one for each name. It gives the tolerance.
  const Metric* declared = nullptr;
  std::optional<std::string> images_digest;

  auto operator<=>(const MeasuredQuantity&) const = default;
};

struct Figure {
  const MeasuredQuantity* measure;
  double median;
  bool lower_bound;
};

struct Outcomes {
  std::size_t passes = 0;
  // Passes and failures: the trials that say something about the driver.
  std::size_t trials = 0;
  // Of the failures that no expectation names.
  std::map<std::string, std::size_t> signatures;
  // Those of the signatures that are wrong results.
  std::set<std::string> wrong_results;
};

// One cell in one run.
struct CellSample {
  const SeriesSubject* subject;
  const RunEnvironment* environment;
  bool emulated = false;
  std::vector<Figure> figures;
  Outcomes outcomes;
};

struct RunSummary {
  std::string path;
  // Of its first trial.
  std::string started;
  std::chrono::sys_seconds time;
  std::size_t trials = 0;
  std::optional<std::string> shortfall;
  std::vector<CellSample> samples;
};

// Keeps a few numbers for each cell of each run, and each text once.
class RunArchive {
 public:
  explicit RunArchive(Expectations known = {}) : known_(std::move(known)) {}
  RunArchive(const RunArchive&) = delete;
  RunArchive& operator=(const RunArchive&) = delete;

  // Of copies of one run, the one with most trials is kept. Throws UsageError if a trial's time is not one.
  void add(const Run& run);
  // Oldest first.
  [[nodiscard]] std::vector<const RunSummary*> runs() const;
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void add_failure(const Trial& trial, Outcomes& outcomes) const;
  void add_figures(const Run& run, const CellTrials& cell, CellSample& sample);
  void add_cells(const Run& run, RunSummary& summary);
  void add_outside(const Run& run, RunSummary& summary);

  Expectations known_;
  std::map<std::string, Metric> metrics_;
  std::set<SeriesSubject> subjects_;
  std::set<RunEnvironment> environments_;
  std::set<MeasuredQuantity> measures_;
  std::map<std::string, RunSummary> runs_;
  std::vector<std::string> notes_;
};

}  // namespace clrig::history
