// The result of `clrig history`: what changed over a sequence of runs. docs/compare.md describes each field.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/analysis/history/series.hpp"

namespace clrig::history {

// Identifies a series.
struct SeriesName {
  std::string scenario;
  Axes axes;
  std::string model;
  std::optional<std::string> machine;
  std::string metric;
  bool emulated = false;

  // "contention workload=fma processes=4 on NVIDIA H100".
  [[nodiscard]] std::string title() const;
  static void fields(auto& self, auto&& field) {
    field("scenario", self.scenario);
    field("axes", self.axes);
    field("model", self.model);
    field("machine", self.machine);
    field("metric", self.metric);
    field("emulated", self.emulated);
  }
};

// One run of a series.
struct RunPosition {
  std::string run;
  std::string started;
  DriverName driver;

  static void fields(auto& self, auto&& field) {
    field("run", self.run);
    field("started", self.started);
    field("driver", self.driver);
  }
};

struct SeriesRow {
  SeriesName name;
  std::optional<int> workload_version;
  std::size_t runs = 0;
  RunPosition first;
  RunPosition last;
  // The newest run's median, or its share of trials that failed.
  double latest = 0;
  bool lower_bound = false;
  bool too_short = false;
  bool ended = false;
  // Only a large change in its metric matters, so the output omits the series until it has one.
  bool has_tolerance = false;

  static void fields(auto& self, auto&& field) {
    SeriesName::fields(self.name, field);
    field("workload_version", self.workload_version);
    field("runs", self.runs);
    field("first", self.first);
    field("last", self.last);
    field("latest", self.latest);
    field("lower_bound", self.lower_bound);
    field("too_short", self.too_short);
    field("ended", self.ended);
  }
};

struct ChangedFact {
  std::string what;
  std::string before;
  std::string after;

  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("before", self.before);
    field("after", self.after);
  }
};

// The runs on one side of a change.
struct Plateau {
  // The run next to the change.
  RunPosition edge;
  std::size_t runs = 0;
  // Their median, or the share of their trials that had the signature.
  double value = 0;
  bool lower_bound = false;

  static void fields(auto& self, auto&& field) {
    RunPosition::fields(self.edge, field);
    field("runs", self.runs);
    field("value", self.value);
    field("lower_bound", self.lower_bound);
  }
};

struct ChangePoint {
  SeriesName name;
  std::optional<std::string> signature;
  Plateau before;
  Plateau after;
  std::optional<double> ratio;
  std::optional<double> low;
  std::optional<double> high;
  Verdict verdict = Verdict::inconclusive;
  // An open regression: the change is for the worse, and the series has not recovered.
  bool stands = false;
  // It would be an open regression, but its series no longer runs.
  bool ended = false;
  // It is for the worse, but only takes back a brief gain.
  bool ends_blip = false;
  // Whether the driver's name or version changed.
  bool driver_changed = false;
  std::vector<ChangedFact> also_changed;

  static void fields(auto& self, auto&& field) {
    SeriesName::fields(self.name, field);
    field("signature", self.signature);
    field("run", self.after.edge.run);
    field("started", self.after.edge.started);
    field("before", self.before);
    field("after", self.after);
    field("ratio", self.ratio);
    field("low", self.low);
    field("high", self.high);
    field("verdict", self.verdict);
    field("stands", self.stands);
    field("ended", self.ended);
    field("ends_blip", self.ends_blip);
    field("driver_changed", self.driver_changed);
    field("also_changed", self.also_changed);
  }
};

struct Trend {
  SeriesName name;
  RunPosition first;
  RunPosition last;
  std::size_t runs = 0;
  // The change over the whole trend.
  double ratio = 1;
  // Each is absent if the trend lasted under half of that span.
  std::optional<double> percent_per_100_runs;
  std::optional<double> percent_per_30_days;
  Verdict verdict = Verdict::inconclusive;
  bool stands = false;
  bool ended = false;

  static void fields(auto& self, auto&& field) {
    SeriesName::fields(self.name, field);
    field("first", self.first);
    field("last", self.last);
    field("runs", self.runs);
    field("ratio", self.ratio);
    field("percent_per_100_runs", self.percent_per_100_runs);
    field("percent_per_30_days", self.percent_per_30_days);
    field("verdict", self.verdict);
    field("stands", self.stands);
    field("ended", self.ended);
  }
};

struct FlakyCell {
  SeriesName name;
  std::string signature;
  // The newest run with the failure.
  RunPosition last;
  std::size_t failures = 0;
  std::size_t trials = 0;
  std::size_t failed_runs = 0;
  std::size_t runs = 0;
  // The confidence interval of the chance that a trial fails.
  double low = 0;
  double high = 1;

  static void fields(auto& self, auto&& field) {
    SeriesName::fields(self.name, field);
    field("driver", self.last.driver);
    field("signature", self.signature);
    field("failures", self.failures);
    field("trials", self.trials);
    field("failed_runs", self.failed_runs);
    field("runs", self.runs);
    field("low", self.low);
    field("high", self.high);
    field("last_run", self.last.run);
  }
};

// In order of precedence.
enum class HistoryVerdict : std::uint8_t { worse, incomplete, cannot_tell, cleared };
constexpr auto names_of(HistoryVerdict /*tag*/) {
  return std::array{"worse", "incomplete", "cannot-tell", "cleared"};
}

struct History {
  double margin_percent = default_margin_percent;
  double confidence = interval_confidence;
  std::size_t runs = 0;
  std::vector<SeriesRow> series;
  // Oldest first.
  std::vector<ChangePoint> change_points;
  // Large changes that there are too few runs to prove. None counts as an open regression.
  std::vector<ChangePoint> unconfirmed;
  std::vector<Trend> trends;
  std::vector<FlakyCell> flaky;
  // Wrong results that no expectation names, under a driver that is still in use.
  std::vector<FlakyCell> wrong_results;
  // In sentences: what the newest runs did not test, and what else keeps the history from being cleared.
  std::vector<std::string> gaps;
  std::vector<std::string> cannot_tell;
  // What could not be read, and why.
  std::vector<std::string> skipped;
  std::vector<std::string> notes;

  [[nodiscard]] HistoryVerdict verdict() const;
  // The number of open regressions, both steps and trends.
  [[nodiscard]] std::size_t open_regressions() const;
  // The number of continuing series that are too short to show a step, not counting those with a tolerance.
  [[nodiscard]] std::size_t too_short() const;

  static void fields(auto& self, auto&& field) {
    field("verdict", self.verdict());
    field("margin_percent", self.margin_percent);
    field("confidence", self.confidence);
    field("runs", self.runs);
    field("series", self.series);
    field("change_points", self.change_points);
    field("unconfirmed", self.unconfirmed);
    field("trends", self.trends);
    field("flaky", self.flaky);
    field("wrong_results", self.wrong_results);
    field("gaps", self.gaps);
    field("cannot_tell", self.cannot_tell);
    field("skipped", self.skipped);
    field("notes", self.notes);
  }
};

History history_of(const RunArchive& archive, double margin_percent);

}  // namespace clrig::history
