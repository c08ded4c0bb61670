#include "harness/inquiry/ends.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "harness/protocol/words.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

using Faults = std::map<std::string, std::size_t>;

// Two versions that are tried side by side in one subject.
struct VersionPair {
  std::size_t subject;
  Span span;
  // The older one's trials from before the two were paired. Their figures are left out.
  std::size_t earlier_trials = 0;
};
using Ends = std::vector<VersionPair>;

// The signatures in a cell that may be the symptom.
Faults faults_in(CellTrials cell, const BisectOptions& options) {
  std::erase_if(cell.trials, [&](const Trial* trial) {
    if (options.signature) return !signature_in(*trial).starts_with(*options.signature);
    return options.metric || expectation_for(*trial, options.expectations) != nullptr;
  });
  return cell.signatures();
}

// Whether it passes, or fails in a way that matters, within a few trials.
bool can_run(Contender& version, std::size_t subject, const std::function<bool(const CellTrials&)>& matters) {
  const CellTrials& cell = version.drawn(subject);
  while (cell.count(Outcome::pass) == 0 && !matters(cell)) {
    if (cell.telling() >= trials_to_pass || version.draw(subject) == nullptr) return false;
  }
  return true;
}

std::optional<Span> ends_of(const Lineup& lineup, std::size_t subject) {
  const auto has_fault = [&](const CellTrials& cell) { return !faults_in(cell, *lineup.options).empty(); };
  std::size_t newest = lineup.versions->size() - 1;
  while (newest > 0 && !can_run(lineup.at(newest), subject, has_fault)) --newest;
  const auto shares_fault = [&](const CellTrials& cell) {
    return std::ranges::any_of(faults_in(lineup.at(newest).drawn(subject), *lineup.options),
                               [&](const auto& fault) { return cell.signatures().contains(fault.first); });
  };
  for (std::size_t oldest = 0; oldest < newest; ++oldest) {
    if (can_run(lineup.at(oldest), subject, shares_fault)) return Span{oldest, newest};
  }
  return std::nullopt;
}

// One that the oldest is shown to lack. `doubtful` gets those that it has merely not had. A live duel that
// ends so has taken very many trials, and its subject gets no other.
std::optional<Lead> find_failure(Lineup& lineup, const Ends& ends, std::map<std::size_t, Lead>& doubtful) {
  for (const auto& [subject, span, earlier_trials] : ends) {
    for (const auto& [signature, count] : faults_in(lineup.at(span.second).drawn(subject), *lineup.options)) {
      if (lineup.at(span.first).drawn(subject).signatures().contains(signature)) continue;
      if (doubtful.contains(subject) && !lineup.at(span.first).is_stored()) continue;
      const Ruling ruling = lineup.duel(span, subject, signature);
      Lead lead{subject, span, {(*lineup.subjects)[subject], signature}, ruling};
      if (ruling.fault == Ruling::Fault::gone) return lead;
      if (ruling.fault == Ruling::Fault::unproven) doubtful.emplace(subject, std::move(lead));
    }
  }
  return std::nullopt;
}

// Rates come before times, whose tails say less, and both before metrics with a tolerance. Then the largest
// change.
std::optional<Lead> find_slowdown(const Lineup& lineup, const Ends& ends, int looks) {
  const BisectOptions& options = *lineup.options;
  if (options.signature) return std::nullopt;
  const double share = default_false_alarm_percent / looks / static_cast<double>(ends.size());
  std::optional<Lead> lead;
  std::tuple best{false, false, 0.0};
  for (const auto& [subject, span, earlier_trials] : ends) {
    CellTrials older = lineup.at(span.first).drawn(subject);
    older.trials.erase(older.trials.begin(),
                       older.trials.begin() + static_cast<std::ptrdiff_t>(earlier_trials));
    const Sampling sampling = sampling_of(lineup.at(span.first), lineup.at(span.second));
    for (const auto& row :
         weigh(older, lineup.at(span.second).drawn(subject), sampling, options.scales, share)) {
      const double ratio = row.ratio.value_or(1);
      const std::tuple rank{!options.scales.metric(row.metric).tolerance, ratio < 1,
                            std::abs(std::log(ratio))};
      if (row.verdict != Verdict::worse || options.metric.value_or(row.metric) != row.metric || rank <= best)
        continue;
      best = rank;
      lead = Lead{
          subject, span, {(*lineup.subjects)[subject], std::nullopt, row.metric, ratio}, std::nullopt, row};
    }
  }
  return lead;
}

// One trial of each version in each subject. Those of a subject go in random order, so that drift and
// after-effects fall on all alike.
void draw_round(Lineup& lineup, const Ends& ends) {
  std::map<std::size_t, std::set<std::size_t>> versions;
  for (const VersionPair& pair : ends) versions[pair.subject].insert({pair.span.first, pair.span.second});
  for (auto& [subject, left] : versions) {
    while (!left.empty()) {
      const auto next = std::next(left.begin(), static_cast<std::ptrdiff_t>(lineup.random() % left.size()));
      lineup.at(left.extract(next).value()).draw(subject);
    }
  }
}

int looks_in(const Lineup& lineup) {
  return lineup.at(0).is_stored() ? 1 : most_looks;
}

int rounds_in(const Lineup& lineup) {
  return lineup.at(0).is_stored() ? 1 : lineup.options->scales.trials;
}

std::optional<Lead> find_lead(Lineup& lineup, const Ends& ends, Bisection& result) {
  std::map<std::size_t, Lead> doubtful;
  for (int look = 0; look < looks_in(lineup); ++look) {
    for (int round = 0; round < rounds_in(lineup); ++round) {
      draw_round(lineup, ends);
      if (auto lead = find_failure(lineup, ends, doubtful)) return lead;
    }
    if (auto lead = find_slowdown(lineup, ends, looks_in(lineup))) {
      for (const auto& [subject, other] : doubtful) {
        result.notes.push_back(fmt::format("{} also failed with {}, too seldom to search for.",
                                           lineup.name_at(other.ends.second),
                                           other.symptom.signature.value_or("")));
      }
      return lead;
    }
  }
  if (doubtful.empty()) return std::nullopt;
  return doubtful.begin()->second;
}

// The oldest version with each one between the ends that can run the subject, oldest first.
Ends pairs_between(const Lineup& lineup, const Ends& ends) {
  const auto has_fault = [&](const CellTrials& cell) { return !faults_in(cell, *lineup.options).empty(); };
  Ends pairs;
  for (const auto& [subject, span, earlier_trials] : ends) {
    Contender& oldest = lineup.at(span.first);
    for (std::size_t version = span.first + 1; version < span.second; ++version) {
      if (!can_run(lineup.at(version), subject, has_fault)) continue;
      pairs.push_back(
          {subject, {span.first, version}, oldest.is_stored() ? 0 : oldest.drawn(subject).telling()});
    }
  }
  return pairs;
}

// For pairs that gave no lead. Returns whether each had all its trials, and the newer version no fault.
bool explain_absence(const Lineup& lineup, const Ends& ends, Bisection& result) {
  std::size_t fewest = SIZE_MAX;
  std::map<std::size_t, std::vector<std::string>> newer_by_oldest;
  for (const auto& [subject, span, earlier_trials] : ends) {
    const auto [oldest, newest] = span;
    const CellTrials& newer = lineup.at(newest).drawn(subject);
    if (const Faults faults = faults_in(newer, *lineup.options); !faults.empty()) {
      result.reason = fmt::format("{} has {} as {} does; add an older version", lineup.name_at(oldest),
                                  faults.begin()->first, lineup.name_at(newest));
      return false;
    }
    fewest = std::min({fewest, newer.telling(), lineup.at(oldest).drawn(subject).telling()});
    add_once(newer_by_oldest[oldest], lineup.name_at(newest));
  }
  std::vector<std::string> clauses;
  clauses.reserve(newer_by_oldest.size());
  for (const auto& [oldest, newer] : newer_by_oldest) {
    clauses.push_back(fmt::format("{} {} not shown to be worse than {}", join(newer),
                                  newer.size() == 1 ? "was" : "were", lineup.name_at(oldest)));
  }
  const bool enough = std::cmp_greater_equal(fewest, looks_in(lineup) * rounds_in(lineup));
  result.reason = fmt::format("{}in {} of each cell, {}", enough ? "" : "trials ran out; ",
                              counted(fewest, "trial"), join(clauses, ", and "));
  return enough;
}

// With no symptom to go by, a version is bad if it has any fault that could have been one.
void mark_by_faults(const Lineup& lineup, Bisection& result) {
  for (std::size_t version = 0; version < result.versions.size(); ++version) {
    const CellTrials all{lineup.at(version).all_drawn()};
    MarkedVersion& entry = result.versions[version];
    entry.count = {all.failures(), all.telling()};
    if (!faults_in(all, *lineup.options).empty()) {
      entry.mark = Mark::bad;
    } else if (all.count(Outcome::pass) > 0) {
      entry.mark = Mark::good;
    }
  }
}

}  // namespace

std::string Lineup::name_at(std::size_t version) const {
  const std::string& driver = at(version).identity().driver.name;
  const auto& run = at(version).identity().run;
  if (!run) return driver;
  const auto is_from_run = [&](const Contender& other) { return other.identity().run == run; };
  return std::ranges::count_if(*versions, is_from_run) > 1 ? *run + '@' + driver : *run;
}

Ruling Lineup::duel(Span span, std::size_t subject, const std::string& signature) {
  // Each step of the search is one more chance to clear a bad version.
  const auto steps = static_cast<double>(std::bit_width(versions->size() - 1));
  const Terms terms{.level = default_false_alarm_percent / 100 / steps,
                    .patience = most_looks * options->scales.trials,
                    .subjects = subjects->size()};
  return Duel(at(span.second), at(span.first), subject, terms, random).rule_on(signature);
}

std::optional<Lead> test_ends(Lineup& lineup, Bisection& result) {
  Ends ends;
  for (std::size_t subject = 0; subject < lineup.subjects->size(); ++subject) {
    if (const auto span = ends_of(lineup, subject)) ends.push_back({subject, *span});
  }
  const std::size_t left_out = lineup.subjects->size() - ends.size();
  if (ends.empty()) {
    result.reason = "no two versions could run the same cell";
  } else if (auto lead = find_lead(lineup, ends, result)) {
    return lead;
  } else if (explain_absence(lineup, ends, result)) {
    // A fault may have come in one version and gone in a later one.
    Ends pairs = pairs_between(lineup, ends);
    if (auto inner = pairs.empty() ? std::nullopt : find_lead(lineup, pairs, result)) {
      const Span span = std::ranges::find(ends, inner->subject, &VersionPair::subject)->span;
      result.notes.push_back(
          fmt::format("The newest version, {}, does not show it.", lineup.name_at(span.second)));
      return inner;
    }
    pairs.insert(pairs.end(), ends.begin(), ends.end());
    if (explain_absence(lineup, pairs, result)) result.verdict = Bisected::not_reproduced;
  }
  if (!ends.empty() && left_out > 0)
    result.notes.push_back(fmt::format("No two versions could run {}.", counted(left_out, "other cell")));
  mark_by_faults(lineup, result);
  return std::nullopt;
}

}  // namespace clrig
