// What got worse, what got better and what fails, in sentences for a reader who will open no table.
#pragma once

#include "harness/report/html/report_input.hpp"

namespace clrig::report {

enum class Tone : std::uint8_t { bad, inconclusive, good, plain };
constexpr auto names_of(Tone /*tag*/) {
  return std::array{"bad", "inconclusive", "good", "plain"};
}

struct Point {
  std::string lead;
  std::string detail;
  // The id of the section that has its evidence.
  std::string section;
  bool emulated = false;
  // The reason, if expectations cover it.
  std::optional<std::string> known;

  static void fields(auto& self, auto&& field) {
    field("lead", self.lead);
    field("detail", self.detail);
    field("section", self.section);
    field("emulated", self.emulated);
    field("known", self.known);
  }
};

// Each of these returns the worst point first.
std::vector<Point> changes_that_are(Verdict verdict, const ReportInput& input);
// The comparisons that are inconclusive, although their whole interval is on the bad side.
std::vector<Point> suspected_changes(const ReportInput& input);
std::vector<Point> failure_points(const ReportInput& input);
// The changes for the worse in a history that have not been undone. In history.cpp.
std::vector<Point> open_regressions(const history::History& past, const Titles& titles);

// How far a row is from no change, for sorting. A rise in failures outranks any change in speed.
double severity_of(const Comparison& row);

// The baseline's name and the candidate's. One driver in two runs is "the earlier run" and "the last run".
std::pair<std::string, std::string> sides_of(const Comparison& row, std::size_t runs);

}  // namespace clrig::report
