#include "harness/analysis/compare/more_trials.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "harness/analysis/compare/run_noise.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig {
namespace {

// A cell with no figure exists to show failures, and some failures occur only now and then.
constexpr std::size_t trials_without_figures = 10;

// With this many trials a side, a test that fails half of its runs is taken for a changed one once in 30,000
// times.
constexpr int trials_for_changed_test = 8;

// Cases with a lower value get their trials first.
struct Priority {
  bool cleared = true;
  int trials_wanted = std::numeric_limits<int>::max();

  auto operator<=>(const Priority&) const = default;
};

struct CaseNeeds {
  // The cases that need more trials, by case id.
  std::map<std::string, Priority> open;
  // The case ids and drivers that are already worse.
  std::set<std::pair<std::string, std::string>> worse;

  void add(const std::string& id, const std::string& driver, Priority priority) {
    if (worse.contains({id, driver})) return;
    Priority& first = open.try_emplace(id, priority).first->second;
    first = std::min(first, priority);
  }
};

CaseNeeds needs_of(std::span<const Analysis> analyses) {
  const auto id_of = [](const Comparison& row) { return case_id({row.scenario, row.axes}, row.devices); };
  CaseNeeds needs;
  for (const Analysis& analysis : analyses) {
    for (const Comparison& row : analysis.comparisons) {
      if (row.is_unexpectedly(Verdict::worse)) needs.worse.emplace(id_of(row), row.candidate);
    }
  }
  for (const Analysis& analysis : analyses) {
    for (const Comparison& row : analysis.comparisons) {
      // Two sides that always fail would go on doing so.
      const bool is_settled =
          row.metric == failure_rate_metric && row.baseline_value == 1 && row.candidate_value == 1;
      if (!row.expected && !is_settled && (row.open || !row.cleared))
        needs.add(id_of(row), row.candidate,
                  {row.cleared, row.more_trials.value_or(Priority{}.trials_wanted)});
    }
  }
  return needs;
}

// Whether the standard error of each figure is, at the intervals' confidence, small beside the margin or
// beside the noise between runs, which more trials would not lessen.
bool is_precise(const CellTrials& cell, const Run& run, double margin) {
  bool has_figure = false;
  for (const Metric& metric : run.judged_metrics(cell.first().axes)) {
    const auto values = cell.values(metric.name);
    if (metric.tolerance || values.size() < 2 || std::ranges::min(values) <= 0) continue;
    has_figure = true;
    const auto count = static_cast<double>(values.size());
    const double reach = students_errors_for(1 - interval_confidence, count - 1) *
                         deviation_of_logs({values}) / std::sqrt(count);
    const double enough =
        std::max(tail_factor(metric) * margin / 2, least_run_noise(run, cell.first(), metric));
    if (reach > standard_errors_for(1 - interval_confidence) * enough) return false;
  }
  const std::size_t passes = cell.count(Outcome::pass);
  has_figure = has_figure || !cell.first().tests.empty();
  return passes == 0 || (has_figure && cell.failures() == 0) || cell.trials.size() >= trials_without_figures;
}

// A test that changed may only be flaky.
void add_changed_tests(const Run& run, std::span<const Analysis> analyses, CaseNeeds& needs) {
  std::set<std::string> changed;
  for (const Analysis& analysis : analyses) {
    for (const TestChange& change : analysis.test_changes) {
      if (!change.expected && (change.verdict == TestVerdict::worse || change.verdict == TestVerdict::better))
        changed.insert(case_id({change.scenario, change.axes}, change.devices));
    }
  }
  for (const Cell& cell : run.manifest.cells) {
    if (changed.empty() || run.planned(cell) >= trials_for_changed_test) continue;
    if (const std::string id = case_id(cell.what, cell.devices); changed.contains(id))
      needs.open[id].cleared = false;
  }
}

void add_imprecise_cases(const Run& run, double margin, CaseNeeds& needs) {
  for (const CellTrials& cell : group_by_cell(run.cell_trials())) {
    if (std::ssize(cell.trials) >= most_trials_for_precision || is_precise(cell, run, margin)) continue;
    const Trial& trial = cell.first();
    const std::string id = case_id({trial.scenario, trial.axes}, device_ids_of(trial));
    const auto worse = needs.worse.lower_bound({id, ""});
    if (worse == needs.worse.end() || worse->first != id) needs.add(id, trial.driver.name, {});
  }
}

}  // namespace

std::vector<AddedTrials> choose_added_trials(const Run& run, std::span<const Analysis> analyses,
                                             double margin_percent, AddedTrialLimits limits) {
  struct OpenCase {
    Priority priority;
    AddedTrials added;
    Seconds cost{};
  };
  const Plan& plan = run.manifest.plan;
  CaseNeeds needs = needs_of(analyses);
  add_changed_tests(run, analyses, needs);
  if (plan.more_trials == MoreTrials::until_precise) add_imprecise_cases(run, margin_percent / 100, needs);
  std::map<std::string_view, double> durations;
  for (const Trial& trial : run.trials) durations[trial.id] = trial.duration_s;

  std::map<std::string, OpenCase> by_case;
  for (const Cell& cell : run.manifest.cells) {
    const auto found = needs.open.find(case_id(cell.what, cell.devices));
    const int done = run.planned(cell);
    const int next = trials_at_next_analysis(done, plan);
    if (found == needs.open.end() || next > limits.trials) continue;
    OpenCase& option = by_case[found->first];
    option.priority = found->second;
    option.added.cell_ids.push_back(cell.id);
    option.added.trials = next;
    for (int trial = 0; trial < done; ++trial) {
      if (const auto duration = durations.find(cell.trial_id(trial)); duration != durations.end())
        option.cost += Seconds(duration->second * (next - done) / done);
    }
  }
  auto options = map_values(std::move(by_case));
  std::ranges::stable_sort(options, {}, &OpenCase::priority);

  std::vector<AddedTrials> chosen;
  for (OpenCase& option : options) {
    if (option.cost > limits.time) continue;
    limits.time -= option.cost;
    chosen.push_back(std::move(option.added));
  }
  return chosen;
}

}  // namespace clrig
