// The sentences about a history that the terminal output and the report share.
#pragma once

#include "harness/analysis/history/history.hpp"

namespace clrig::history {

// "nvidia 580.178.04".
std::string text_of(const DriverName& driver);
// The figure, or the share of trials that failed.
std::string text_of(const Plateau& side, const ChangePoint& change);

// The state of a change point or a trend: "worse, still open".
std::string state_of(const auto& finding) {
  if (finding.verdict != Verdict::worse) return std::string(name_of(finding.verdict));
  if (finding.ended) return "worse, no longer run";
  if constexpr (requires { finding.ends_blip; }) {
    if (finding.ends_blip) return "back from a brief gain";
  }
  return finding.stands ? "worse, still open" : "worse, since recovered";
}

// Says whether the driver changed at a change point, and then what else changed there.
std::vector<std::string> causes_of(const ChangePoint& change);

std::string answer_of(const History& history);
// "200 runs, 3 series: 1 change point, 0 trends, 0 flaky, at a margin of 5%."
std::string totals_of(const History& history);

}  // namespace clrig::history
