// Finds the change points in a sequence of numbers. docs/method.md describes the method.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/analysis/compare/compare.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig::history {

inline constexpr double false_alarm_rate = default_false_alarm_percent / 100;
// More runs than this on one side of a step add little but time.
inline constexpr std::size_t widest = 128;

using SeriesValues = std::vector<double>;
using Places = std::vector<std::size_t>;

// A value for each run, oldest first. A place between two runs is the index of the later one.
struct TimeSeries {
  // Logarithms of figures, or shares of trials that failed.
  std::vector<double> values;
  // For failure rates: the number of trials in each run. Empty for figures.
  std::vector<std::size_t> trials;
  // The places at which the driver changed, in order.
  std::vector<std::size_t> upgrades;
};

// The chance of a false alarm that each kind of test may take on one time series.
struct AlphaBudget {
  double scan;
  double upgrades;
  double trend;
  // For changes that are only suspected.
  double unconfirmed;
};

// Compares the runs in [first, cut) with those in [cut, end).
struct RunWindow {
  std::size_t first;
  std::size_t cut;
  std::size_t end;

  auto operator<=>(const RunWindow&) const = default;
};

constexpr double real(std::size_t count) {
  return static_cast<double>(count);
}
constexpr double share(std::size_t part, std::size_t whole) {
  return real(part) / real(whole);
}

double mean_of(const SeriesValues& values);
SeriesValues slice(const SeriesValues& values, std::size_t first, std::size_t end);
RunWindow around(std::size_t cut, std::size_t before, std::size_t after);
RunWindow within(RunWindow window, std::size_t first, std::size_t end);

// Over all pairs of a run before the cut and one after it: how many more rise than fall.
std::int64_t rises_less_falls(const SeriesValues& values, RunWindow window);
Shift shift_of_logs(SeriesValues before, SeriesValues after);
Shift shift_in(const SeriesValues& values, RunWindow window);
// A standard deviation, from neighbours' differences so that steps, drift and outliers do not inflate it.
double noise_of(const SeriesValues& values);

// The places at which the values differ significantly, by however little, in order.
std::vector<std::size_t> find_cuts(const TimeSeries& time_series, const AlphaBudget& alpha_budget);

// Whether a series of this length, with these upgrades, is long enough for any step to be significant.
bool can_show_step(std::size_t runs, const std::vector<std::size_t>& upgrades,
                   const AlphaBudget& alpha_budget);

}  // namespace clrig::history
