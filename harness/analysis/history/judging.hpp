// The checks that make up a history, and the helpers that they share.
#pragma once

#include <span>

#include "harness/analysis/history/history.hpp"
#include "harness/analysis/history/steps.hpp"

namespace clrig::history {

using Points = std::span<const SeriesPoint>;

Points part_of(const Series& series, std::size_t first, std::size_t end);
SeriesName name_in(const Series& series, Points points);
RunPosition position_of(const SeriesPoint& point);
// The places at which a machine's driver changed. One upgrade that reaches machines in turn is one place.
Places upgrades_in(const Series& series);
// A change point without its values and verdict.
ChangePoint change_in(const Series& series, RunWindow window);

// Whether most machines of a shared series show the change against their own earlier runs. Always true for a
// series that is not shared.
bool machines_agree(const Series& series, const TimeSeries& time_series, RunWindow window);

// Both are false for a regression that was undone.
struct RegressionStatus {
  bool stands = false;
  bool ended = false;
};
// The status of a regression at `cut`. `back` is the place at which the series recovered, if it did.
RegressionStatus regression_status_of(const Series& series, std::size_t cut, std::optional<std::size_t> back);

// Adds the series' steps and trends to the history.
void judge_figures(const Series& series, const AlphaBudget& alpha_budget, History& history);
// Adds the changes in a signature's rate, where it is flaky, and whether it prevents clearing the series.
void judge_failure(const Series& series, const std::string& signature, const AlphaBudget& alpha_budget,
                   History& history);

// Finds what the newest runs did not test, and what has no earlier run to compare with. Adds to `gaps`,
// `cannot_tell` and `notes`. The runs are oldest first.
void check_coverage(const std::vector<Series>& all, const std::vector<const RunSummary*>& runs,
                    History& history);

}  // namespace clrig::history
