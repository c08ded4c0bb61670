#include "harness/analysis/sequential/version_range.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

using Faults = std::map<std::string, std::size_t>;

// Two versions that are tried side by side in one cell.
struct VersionPair {
  std::size_t cell_index;
  VersionSpan span;
  // How many trials the older version had before the two were paired. Their figures are left out.
  std::size_t earlier_trials = 0;
};
using Ends = std::vector<VersionPair>;

// The signatures in a cell that may be the symptom.
Faults faults_in(CellTrials cell, const BisectOptions& options) {
  std::erase_if(cell.trials, [&](const Trial* trial) {
    if (options.signature) return !has_signature_starting(*trial, *options.signature);
    return options.metric || expectation_for(*trial, options.expectations) != nullptr;
  });
  return cell.signatures();
}

// Whether it passes, or fails in a way that matters, within a few trials.
bool can_run(TrialSource& version, std::size_t cell_index,
             const std::function<bool(const CellTrials&)>& matters) {
  const CellTrials& cell = version.drawn(cell_index);
  while (cell.count(Outcome::pass) == 0 && !matters(cell)) {
    if (cell.passed_or_failed() >= trials_to_pass || version.draw(cell_index) == nullptr) return false;
  }
  return true;
}

std::optional<VersionSpan> ends_of(const VersionRange& range, std::size_t cell_index) {
  const auto has_fault = [&](const CellTrials& cell) { return !faults_in(cell, *range.options).empty(); };
  std::size_t newest = range.versions->size() - 1;
  while (newest > 0 && !can_run(range.at(newest), cell_index, has_fault)) --newest;
  const auto shares_fault = [&](const CellTrials& cell) {
    return std::ranges::any_of(faults_in(range.at(newest).drawn(cell_index), *range.options),
                               [&](const auto& fault) { return cell.signatures().contains(fault.first); });
  };
  for (std::size_t oldest = 0; oldest < newest; ++oldest) {
    if (can_run(range.at(oldest), cell_index, shares_fault)) return VersionSpan{oldest, newest};
  }
  return std::nullopt;
}

// Finds a failure that the oldest version is shown to lack. `doubtful` gets those for which that is unproven.
// A live test that ends unproven has used very many trials, so its cell is not tested again.
std::optional<BisectTarget> find_failure(VersionRange& range, const Ends& ends,
                                         std::map<std::size_t, BisectTarget>& doubtful) {
  for (const auto& [cell_index, span, earlier_trials] : ends) {
    for (const auto& [signature, count] :
         faults_in(range.at(span.second).drawn(cell_index), *range.options)) {
      if (range.at(span.first).drawn(cell_index).signatures().contains(signature)) continue;
      if (doubtful.contains(cell_index) && !range.at(span.first).is_stored()) continue;
      const FaultVerdict fault_verdict = range.sequential_test(span, cell_index, signature);
      BisectTarget target{cell_index, span, {(*range.cells)[cell_index], signature}, fault_verdict};
      if (fault_verdict.fault == FaultState::gone) return target;
      if (fault_verdict.fault == FaultState::unproven) doubtful.emplace(cell_index, std::move(target));
    }
  }
  return std::nullopt;
}

// Prefers rates to times, whose tails are noisy, and both to metrics with a tolerance. Among equals it takes
// the largest change.
std::optional<BisectTarget> find_slowdown(const VersionRange& range, const Ends& ends, int batches) {
  const BisectOptions& options = *range.options;
  if (options.signature) return std::nullopt;
  const double share = default_false_alarm_percent / batches / static_cast<double>(ends.size());
  std::optional<BisectTarget> target;
  std::tuple best{false, false, 0.0};
  for (const auto& [cell_index, span, earlier_trials] : ends) {
    CellTrials older = range.at(span.first).drawn(cell_index);
    older.trials.erase(older.trials.begin(),
                       older.trials.begin() + static_cast<std::ptrdiff_t>(earlier_trials));
    const bool separate = are_separate_runs(range.at(span.first), range.at(span.second));
    for (const auto& row :
         compare_metrics(older, range.at(span.second).drawn(cell_index), separate, options.settings, share)) {
      const double ratio = row.ratio.value_or(1);
      const std::tuple rank{!options.settings.metric(row.metric).tolerance, ratio < 1,
                            std::abs(std::log(ratio))};
      if (row.verdict != Verdict::worse || options.metric.value_or(row.metric) != row.metric || rank <= best)
        continue;
      best = rank;
      target = BisectTarget{
          cell_index, span, {(*range.cells)[cell_index], std::nullopt, row.metric, ratio}, std::nullopt, row};
    }
  }
  return target;
}

// One trial of each version in each cell. Those of a cell go in random order, so that drift and
// after-effects fall on all alike.
void draw_round(VersionRange& range, const Ends& ends) {
  std::map<std::size_t, std::set<std::size_t>> versions;
  for (const VersionPair& pair : ends) versions[pair.cell_index].insert({pair.span.first, pair.span.second});
  for (auto& [cell_index, left] : versions) {
    while (!left.empty()) {
      const auto next = std::next(left.begin(), static_cast<std::ptrdiff_t>(range.random() % left.size()));
      range.at(left.extract(next).value()).draw(cell_index);
    }
  }
}

int batches_in(const VersionRange& range) {
  return range.at(0).is_stored() ? 1 : most_batches;
}

int rounds_in(const VersionRange& range) {
  return range.at(0).is_stored() ? 1 : range.options->settings.trials;
}

std::optional<BisectTarget> find_target(VersionRange& range, const Ends& ends, Bisection& result) {
  std::map<std::size_t, BisectTarget> doubtful;
  for (int batch = 0; batch < batches_in(range); ++batch) {
    for (int round = 0; round < rounds_in(range); ++round) {
      draw_round(range, ends);
      if (auto target = find_failure(range, ends, doubtful)) return target;
    }
    if (auto target = find_slowdown(range, ends, batches_in(range))) {
      for (const auto& [cell_index, other] : doubtful) {
        result.notes.push_back(fmt::format("{} also failed with {}, too seldom to search for.",
                                           range.name_at(other.ends.second),
                                           other.symptom.signature.value_or("")));
      }
      return target;
    }
  }
  if (doubtful.empty()) return std::nullopt;
  return doubtful.begin()->second;
}

// The oldest version with each one between the ends that can run the cell, oldest first.
Ends pairs_between(const VersionRange& range, const Ends& ends) {
  const auto has_fault = [&](const CellTrials& cell) { return !faults_in(cell, *range.options).empty(); };
  Ends pairs;
  for (const auto& [cell_index, span, earlier_trials] : ends) {
    TrialSource& oldest = range.at(span.first);
    for (std::size_t version = span.first + 1; version < span.second; ++version) {
      if (!can_run(range.at(version), cell_index, has_fault)) continue;
      pairs.push_back({cell_index,
                       {span.first, version},
                       oldest.is_stored() ? 0 : oldest.drawn(cell_index).passed_or_failed()});
    }
  }
  return pairs;
}

// Sets the reason when no symptom was found. Returns whether every pair had all its trials and no fault.
bool explain_absence(const VersionRange& range, const Ends& ends, Bisection& result) {
  std::size_t fewest = SIZE_MAX;
  std::map<std::size_t, std::vector<std::string>> newer_by_oldest;
  for (const auto& [cell_index, span, earlier_trials] : ends) {
    const auto [oldest, newest] = span;
    const CellTrials& newer = range.at(newest).drawn(cell_index);
    if (const Faults faults = faults_in(newer, *range.options); !faults.empty()) {
      result.reason = fmt::format("{} already fails with {}, as {} does; add an older version",
                                  range.name_at(oldest), faults.begin()->first, range.name_at(newest));
      return false;
    }
    fewest =
        std::min({fewest, newer.passed_or_failed(), range.at(oldest).drawn(cell_index).passed_or_failed()});
    add_once(newer_by_oldest[oldest], range.name_at(newest));
  }
  std::vector<std::string> clauses;
  clauses.reserve(newer_by_oldest.size());
  for (const auto& [oldest, newer] : newer_by_oldest) {
    clauses.push_back(fmt::format("{} {} not shown to be worse than {}", join(newer),
                                  newer.size() == 1 ? "was" : "were", range.name_at(oldest)));
  }
  const bool enough = std::cmp_greater_equal(fewest, batches_in(range) * rounds_in(range));
  result.reason = fmt::format("{}in {} of each cell, {}", enough ? "" : "trials ran out; ",
                              counted(fewest, "trial"), join(clauses, ", and "));
  return enough;
}

// With no symptom to go by, a version is bad if it has any fault that could have been one.
void mark_by_faults(const VersionRange& range, Bisection& result) {
  for (std::size_t version = 0; version < result.versions.size(); ++version) {
    const CellTrials all{range.at(version).all_drawn()};
    MarkedVersion& entry = result.versions[version];
    entry.count = {all.failures(), all.passed_or_failed()};
    if (!faults_in(all, *range.options).empty()) {
      entry.mark = Mark::bad;
    } else if (all.count(Outcome::pass) > 0) {
      entry.mark = Mark::good;
    }
  }
}

}  // namespace

std::string VersionRange::name_at(std::size_t version) const {
  const std::string& driver = at(version).identity().driver.name;
  const auto& run = at(version).identity().run;
  if (!run) return driver;
  const auto is_from_run = [&](const TrialSource& other) { return other.identity().run == run; };
  return std::ranges::count_if(*versions, is_from_run) > 1 ? *run + '@' + driver : *run;
}

FaultVerdict VersionRange::sequential_test(VersionSpan span, std::size_t cell_index,
                                           const std::string& signature) {
  // Each step of the search is one more chance to clear a bad version.
  const auto steps = static_cast<double>(std::bit_width(versions->size() - 1));
  const SequentialOptions test_options{.level = default_false_alarm_percent / 100 / steps,
                                       .patience = most_batches * options->settings.trials,
                                       .cells = cells->size()};
  return SequentialTest(at(span.second), at(span.first), cell_index, test_options, random).decide(signature);
}

std::optional<BisectTarget> test_ends(VersionRange& range, Bisection& result) {
  Ends ends;
  for (std::size_t cell_index = 0; cell_index < range.cells->size(); ++cell_index) {
    if (const auto span = ends_of(range, cell_index)) ends.push_back({cell_index, *span});
  }
  const std::size_t left_out = range.cells->size() - ends.size();
  if (ends.empty()) {
    result.reason = "no two versions could run the same cell";
  } else if (auto target = find_target(range, ends, result)) {
    return target;
  } else if (explain_absence(range, ends, result)) {
    // A fault may have come in one version and gone in a later one.
    Ends pairs = pairs_between(range, ends);
    if (auto inner = pairs.empty() ? std::nullopt : find_target(range, pairs, result)) {
      const VersionSpan span = std::ranges::find(ends, inner->cell_index, &VersionPair::cell_index)->span;
      result.notes.push_back(
          fmt::format("The newest version, {}, does not show the regression.", range.name_at(span.second)));
      return inner;
    }
    append_all(pairs, ends);
    if (explain_absence(range, pairs, result)) result.verdict = Bisected::not_reproduced;
  }
  if (!ends.empty() && left_out > 0)
    result.notes.push_back(fmt::format("No two versions could run {}.", counted(left_out, "other cell")));
  mark_by_faults(range, result);
  return std::nullopt;
}

}  // namespace clrig
