// The judging of one series, and what that of figures shares with that of failures.
#pragma once

#include <span>

#include "harness/analysis/history/history.hpp"
#include "harness/analysis/history/steps.hpp"

namespace clrig::history {

using Points = std::span<const SeriesPoint>;

Points part_of(const Series& series, std::size_t first, std::size_t end);
double share(std::size_t part, std::size_t whole);
SeriesName name_in(const Series& series, Points points);
RunPosition position_of(const SeriesPoint& point);
// The places at which a machine's driver changed. Machines that get it one after another make one place.
Places upgrades_in(const Series& series);
// Without its values and verdict.
ChangePoint change_in(const Series& series, RunWindow window);

// Whether most machines of a shared series show a change against their own earlier runs. True of any other
// series.
bool machines_agree(const Series& series, const TimeSeries& time_series, RunWindow window);

enum class RegressionStatus : std::uint8_t { stands, undone, ended };
// Of a change for the worse at `cut`, given the place at which the series came back, if it did.
RegressionStatus regression_status_of(const Series& series, std::size_t cut, std::optional<std::size_t> back);

// Adds its steps and trends.
void judge_figures(const Series& series, const AlphaBudget& alpha_budget, History& history);
// Adds the changes in how often a signature strikes, where it is flaky, and whether it keeps the series from
// being cleared.
void judge_failure(const Series& series, const std::string& signature, const AlphaBudget& alpha_budget,
                   History& history);

}  // namespace clrig::history
