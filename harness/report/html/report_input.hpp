// Everything that a report is made from, analysed once and before anything is left out.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/analysis/compare/failures.hpp"
#include "harness/analysis/fleet/fleet.hpp"
#include "harness/analysis/history/history.hpp"
#include "harness/analysis/sizing/sizing.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/html/labels.hpp"
#include "harness/report/html/titles.hpp"

namespace clrig::report {

struct ReportRequest {
  std::span<const Run> runs;
  CompareOptions options;
  // The runs of a folder, of which `runs` is then the newest alone.
  const history::RunArchive* archive = nullptr;
  std::string folder;
  std::vector<std::string> skipped;
  std::optional<clrig::sizing::SizingRequest> sizing;
};

struct ShownCell {
  std::size_t run;
  CellTrials cell;
  std::string series;
  // Cells of one scenario, axes and device model share it, whatever their driver and run.
  std::size_t case_number;
};

struct ShownFault {
  std::size_t run = 0;
  FailureGroup group;
  // Whether expectations cover all of it.
  bool known = false;
};

// Holds pointers into the request's runs and archive, which must outlive it.
class ReportInput {
 public:
  // Throws UsageError.
  explicit ReportInput(const ReportRequest& asked);

  // False for runs that are only the baseline of the last.
  [[nodiscard]] bool is_current(std::size_t run) const { return !analysis || run + 1 == request.runs.size(); }
  [[nodiscard]] std::size_t case_of(const Comparison& row) const;
  [[nodiscard]] std::size_t cases() const { return cases_.size(); }
  [[nodiscard]] bool has_one_model() const { return models_.size() == 1; }
  // "clrig compare a b --json", or for many runs "clrig compare RUN... --json".
  [[nodiscard]] std::string command(const char* name, const std::string& flags) const;
  // The command that lists every cell. It takes one run, so for several, RUN stands for each.
  [[nodiscard]] std::string export_command() const;

  // These return `flags` and the further flags that make a command judge as this page does.
  [[nodiscard]] std::string with_margin(const std::string& flags) const;
  [[nodiscard]] std::string with_expectations(const std::string& flags) const;

  // Its `archive` is the one that `history` came from.
  ReportRequest request;
  // The verdict of verify or bisect, or null. It is shown instead of a comparison.
  Json verdict_summary;
  std::optional<Analysis> analysis;
  // The fleet analysis of the last run, if that has several hosts.
  std::optional<fleet::FleetReport> fleet;
  std::optional<history::History> history;
  std::optional<sizing::Sizing> sizing;
  // One for each run.
  std::vector<Labels> labels;
  Titles titles;
  std::vector<ShownCell> cells;
  std::vector<ShownFault> faults;

 private:
  void add_run(std::size_t index);
  void add_history();

  // By scenario, axes and device models.
  std::map<std::tuple<std::string, Axes, std::string>, std::size_t> cases_;
  std::set<std::string> models_;
  std::unique_ptr<history::RunArchive> own_archive_;
};

}  // namespace clrig::report
