#include "harness/analysis/history/steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "harness/util/containers.hpp"

namespace clrig::history {
namespace {

// Window sizes before and after a place. The lopsided ones find a change that lasted only a few runs.
constexpr std::array<std::pair<std::size_t, std::size_t>, 6> shapes{
    {{12, 12}, {24, 24}, {56, 56}, {widest, widest}, {56, 7}, {7, 56}}};

// Trims a window to the nearest other places on each side of its cut.
RunWindow between(const Places& places, RunWindow window) {
  const auto earlier = std::ranges::lower_bound(places, window.cut);
  const auto later = std::ranges::upper_bound(places, window.cut);
  return within(window, earlier == places.begin() ? 0 : *(earlier - 1),
                later == places.end() ? window.end : *later);
}

// The least p of a rank test: the two orderings in which the sides do not overlap, among all orderings.
double least_p(RunWindow window) {
  const std::size_t runs = window.end - window.first;
  const std::size_t fewer = std::min(window.cut - window.first, window.end - window.cut);
  double p = 2;
  for (std::size_t i = 0; i < fewer; ++i) p *= real(i + 1) / real(runs - i);
  return p;
}

struct StepTest {
  RunWindow window;
  double most_p;
  bool scanned;
};

// The tests do not depend on the values, so their false-alarm chances add up to at most the budget
// (Bonferroni). The narrowest come first, since they are least likely to hold two steps.
std::vector<StepTest> tests_for(std::size_t runs, const Places& upgrades, const AlphaBudget& alpha_budget) {
  std::set<RunWindow> windows;
  for (std::size_t cut = 1; cut < runs; ++cut) {
    for (const auto& [before, after] : shapes) {
      const RunWindow window = within(around(cut, before, after), 0, runs);
      // Wide windows a run apart are nearly the same test.
      const std::size_t stride = std::max<std::size_t>(1, std::min(cut - window.first, window.end - cut) / 6);
      if (cut % stride == 0 && least_p(window) <= alpha_budget.scan) windows.insert(window);
    }
  }
  auto tests = map_to_vector(windows, [&](RunWindow window) {
    return StepTest{window, alpha_budget.scan / real(windows.size()), true};
  });
  for (const std::size_t cut : upgrades) {
    tests.push_back({between(upgrades, within(around(cut, widest, widest), 0, runs)),
                     alpha_budget.upgrades / real(upgrades.size()), false});
  }
  std::ranges::stable_sort(tests, {},
                           [](const StepTest& test) { return test.window.end - test.window.first; });
  return tests;
}

// A cheap filter that spares nearly all windows the exact test. No window that it rejects could be
// significant.
bool is_promising(const SeriesValues& values, RunWindow window) {
  const double before = real(window.cut - window.first);
  const double after = real(window.end - window.cut);
  const double deviations = std::min(before, after) < 8 ? 2.3 : 3;
  return std::abs(static_cast<double>(rises_less_falls(values, window))) >
         deviations * std::sqrt(before * after * (before + after + 1) / 3);
}

Count runs_with_failure(const SeriesValues& shares, std::size_t first, std::size_t end) {
  const auto failing =
      std::ranges::count_if(slice(shares, first, end), [](double share) { return share > 0; });
  return {static_cast<std::size_t>(failing), end - first};
}

bool is_significant(const TimeSeries& time_series, const StepTest& test, RunWindow window) {
  // A rare failure leaves most shares tied at zero, where ranks show little. So shares get a second test.
  const double most_p = time_series.trials.empty() ? test.most_p : test.most_p / 2;
  if (least_p(window) > most_p) return false;
  if (!time_series.trials.empty()) {
    const Count before = runs_with_failure(time_series.values, window.first, window.cut);
    const Count after = runs_with_failure(time_series.values, window.cut, window.end);
    if (before.hits + after.hits == 0) return false;
    if (p_of_equal_rates(before, after) <= most_p) return true;
  }
  return (!test.scanned || is_promising(time_series.values, window)) &&
         shift_in(time_series.values, window).p <= most_p;
}

// For each run of the window, the log-likelihood ratio of being on the later level rather than the earlier.
SeriesValues log_likelihood_ratios(const TimeSeries& time_series, RunWindow window, double noise) {
  const SeriesValues before = slice(time_series.values, window.first, window.cut);
  const SeriesValues after = slice(time_series.values, window.cut, window.end);
  SeriesValues log_ratios = slice(time_series.values, window.first, window.end);
  if (time_series.trials.empty()) {
    // The ratio is capped, since any one run may be an outlier.
    constexpr double most = 4;
    const double was = median(before);
    const double is = median(after);
    for (double& value : log_ratios) {
      const double nearer = std::abs(value - was) - std::abs(value - is);
      value = std::clamp(nearer * std::abs(is - was) / (2 * noise * noise), -most, most);
    }
    return log_ratios;
  }
  const auto mean = [](const SeriesValues& shares) {
    constexpr double least = 1e-4;
    return std::clamp(mean_of(shares), least, 1 - least);
  };
  const double failing = std::log(mean(after) / mean(before));
  const double passing = std::log((1 - mean(after)) / (1 - mean(before)));
  for (std::size_t i = 0; i < log_ratios.size(); ++i)
    log_ratios[i] = real(time_series.trials[window.first + i]) * std::lerp(passing, failing, log_ratios[i]);
  return log_ratios;
}

// The likeliest place of the step in a window. A change of driver is preferred, if the figures on
// its two sides differ.
std::size_t locate(const TimeSeries& time_series, RunWindow window, double noise) {
  constexpr double upgrade_prior = 4.5;
  const SeriesValues log_ratios = log_likelihood_ratios(time_series, window, noise);
  double best = -HUGE_VAL;
  double later = 0;
  for (std::size_t cut = window.end - 1; cut > window.first; --cut) {
    later += log_ratios[cut - window.first];
    const bool suspect =
        std::ranges::binary_search(time_series.upgrades, cut) &&
        (!time_series.trials.empty() ||
         shift_in(time_series.values, {window.first, cut, window.end}).p <= false_alarm_rate);
    const double score = later + (suspect ? upgrade_prior : 0);
    if (score <= best) continue;
    best = score;
    window.cut = cut;
  }
  return window.cut;
}

}  // namespace

double mean_of(const SeriesValues& values) {
  return std::reduce(values.begin(), values.end()) / real(values.size());
}

SeriesValues slice(const SeriesValues& values, std::size_t first, std::size_t end) {
  return {values.data() + first, values.data() + end};
}

std::int64_t rises_less_falls(const SeriesValues& values, RunWindow window) {
  std::int64_t sum = 0;
  for (std::size_t i = window.first; i < window.cut; ++i) {
    for (std::size_t j = window.cut; j < window.end; ++j)
      sum += static_cast<int>(values[j] > values[i]) - static_cast<int>(values[j] < values[i]);
  }
  return sum;
}

Shift shift_of_logs(SeriesValues before, SeriesValues after) {
  for (double& value : before) value = std::exp(value);
  for (double& value : after) value = std::exp(value);
  return shift_between(before, after, interval_confidence);
}

Shift shift_in(const SeriesValues& values, RunWindow window) {
  return shift_of_logs(slice(values, window.first, window.cut), slice(values, window.cut, window.end));
}

double noise_of(const SeriesValues& values) {
  // Counts such as a ceiling may not vary at all.
  constexpr double least = 1e-3;
  constexpr double median_gap_of_normal = 0.954;
  SeriesValues gaps;
  for (std::size_t i = 1; i < values.size(); ++i) gaps.push_back(std::abs(values[i] - values[i - 1]));
  return gaps.empty() ? least : std::max(least, median(gaps) / median_gap_of_normal);
}

RunWindow within(RunWindow window, std::size_t first, std::size_t end) {
  return {std::max(window.first, first), window.cut, std::min(window.end, end)};
}

RunWindow around(std::size_t cut, std::size_t before, std::size_t after) {
  return {cut - std::min(cut, before), cut, cut + after};
}

std::vector<std::size_t> find_cuts(const TimeSeries& time_series, const AlphaBudget& alpha_budget) {
  const std::size_t runs = time_series.values.size();
  const double noise = noise_of(time_series.values);
  Places cuts;
  for (const StepTest& test : tests_for(runs, time_series.upgrades, alpha_budget)) {
    if (std::ranges::binary_search(cuts, test.window.cut)) continue;
    RunWindow window = between(cuts, test.window);
    if (!is_significant(time_series, test, window)) continue;
    // Twice, since the levels on either side are known better once the place is.
    window.cut = locate(time_series, window, noise);
    const std::size_t cut = locate(time_series, window, noise);
    cuts.insert(std::ranges::upper_bound(cuts, cut), cut);
  }
  for (std::size_t& cut : cuts)
    cut = locate(time_series, between(cuts, within(around(cut, widest, widest), 0, runs)), noise);
  return cuts;
}

bool can_show_step(std::size_t runs, const std::vector<std::size_t>& upgrades,
                   const AlphaBudget& alpha_budget) {
  return runs > widest ||
         std::ranges::any_of(tests_for(runs, upgrades, alpha_budget),
                             [](const StepTest& test) { return least_p(test.window) <= test.most_p; });
}

}  // namespace clrig::history
