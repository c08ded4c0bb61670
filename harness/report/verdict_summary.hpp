#pragma once

#include <string>
#include <vector>

namespace clrig {

// A verdict in words, the same in a terminal and in the report.
struct VerdictSummary {
  std::string verdict;
  // "good", "bad" or "inconclusive".
  std::string tone;
  std::string reason;
  std::vector<std::string> lines;
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> notes;
  bool emulated = false;

  static void fields(auto& self, auto&& field) {
    field("verdict", self.verdict);
    field("tone", self.tone);
    field("reason", self.reason);
    field("lines", self.lines);
    field("headings", self.headings);
    field("rows", self.rows);
    field("notes", self.notes);
    field("emulated", self.emulated);
  }
};

void print_verdict_summary(const VerdictSummary& statement);

}  // namespace clrig
