// Where a sequence of numbers changes. docs/history.md describes the method.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/analysis/compare/compare.hpp"
#include "harness/stats/statistics.hpp"

namespace clrig::history {

inline constexpr double false_alarm_rate = default_false_alarm_percent / 100;
// More runs than this on one side of a step add little but time.
inline constexpr std::size_t widest = 128;

using Values = std::vector<double>;
using Places = std::vector<std::size_t>;

// A value for each run, oldest first. A place between two runs is the index of the later one.
struct Track {
  // Logarithms of figures, or shares of trials that failed.
  std::vector<double> values;
  // Only with shares: what each is a share of.
  std::vector<std::size_t> trials;
  // The places at which the driver changed, in order.
  std::vector<std::size_t> upgrades;
};

// The chance of a false alarm that each kind of test may take on one track.
struct Allowance {
  double scan;
  double upgrades;
  double trend;
  // Of a change that is only suspected.
  double unconfirmed;
};

// Runs `first` to `cut` against runs `cut` to `end`.
struct Window {
  std::size_t first;
  std::size_t cut;
  std::size_t end;

  auto operator<=>(const Window&) const = default;
};

double real(std::size_t count);
Values slice(const Values& values, std::size_t first, std::size_t end);
Window around(std::size_t cut, std::size_t before, std::size_t after);
Window within(Window window, std::size_t first, std::size_t end);

Shift shift_of_logs(Values before, Values after);
Shift shift_in(const Values& values, Window window);
// A standard deviation, from neighbours' differences so that steps, drift and outliers do not inflate it.
double noise_of(const Values& values);

// The places at which the values differ significantly, by however little, in order.
std::vector<std::size_t> find_cuts(const Track& track, const Allowance& allowance);

// Whether any values in a track of this shape could have a cut.
bool can_show_step(std::size_t runs, const std::vector<std::size_t>& upgrades, const Allowance& allowance);

}  // namespace clrig::history
