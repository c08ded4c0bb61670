#include "harness/analysis/sequential/bisect.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/analysis/sequential/version_range.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// Empty if the version has passed in that cell, or was never tried there.
std::string why_it_cannot_run(TrialSource& version, std::size_t cell_index) {
  const CellTrials& cell = version.drawn(cell_index);
  if (cell.trials.empty()) return version.stop_reason(cell_index);
  return cell.count(Outcome::pass) == 0 ? "every trial fails: " + signature_in(cell.first()) : "";
}

class BisectSearch {
 public:
  BisectSearch(VersionRange& range, BisectTarget target, Bisection& result)
      : range_(&range), target_(std::move(target)), result_(&result) {
    result.symptom = target_.symptom;
    for (std::size_t version = 0; version < target_.ends.first; ++version) mark(version, Mark::skipped);
    mark(target_.ends.first, Mark::good);
    mark(target_.ends.second, Mark::bad);
    if (target_.fault_verdict) fault_verdicts_[target_.ends] = *target_.fault_verdict;
    if (target_.step) steps_[target_.ends] = *target_.step;
  }

  void run() {
    while (step()) {
    }
    // Later versions are marked after the search, which assumes that a symptom stays once it has appeared.
    for (std::size_t version = target_.ends.second + 1; version < result_->versions.size(); ++version)
      mark(version, judge_later(version));
    for (std::size_t version = 0; version < result_->versions.size(); ++version) describe(version);
  }

 private:
  [[nodiscard]] const CellTrials& cell_of(std::size_t version) const {
    return range_->at(version).drawn(target_.cell_index);
  }

  void mark(std::size_t version, Mark mark) {
    MarkedVersion& entry = result_->versions[version];
    entry.mark = mark;
    if (mark != Mark::skipped) return;
    entry.reason = why_it_cannot_run(range_->at(version), target_.cell_index);
    if (entry.reason.empty())
      entry.reason = "its figures cannot be compared with those of the other versions";
  }

  [[nodiscard]] std::vector<std::size_t> marked(Mark mark) const {
    std::vector<std::size_t> found;
    for (std::size_t version = 0; version < result_->versions.size(); ++version) {
      if (result_->versions[version].mark == mark) found.push_back(version);
    }
    return found;
  }

  // Judges the older version of the span, given that the newer has the failure.
  Mark judge_failure(VersionSpan span, const std::string& signature) {
    const FaultVerdict& fault_verdict = fault_verdicts_[span] =
        range_->sequential_test(span, target_.cell_index, signature);
    if (fault_verdict.fault == FaultState::present) return Mark::bad;
    return cell_of(span.first).count(Outcome::pass) > 0 ? Mark::good : Mark::skipped;
  }

  std::optional<Comparison> measure_step(VersionSpan span,
                                         const std::function<bool(const Comparison&)>& suffices) {
    auto row =
        measure(range_->at(span.first), range_->at(span.second), target_.cell_index,
                target_.symptom.metric.value_or(""), range_->options->settings, range_->random, suffices);
    if (row && row->verdict == Verdict::worse) steps_[span] = *row;
    return row;
  }

  // A version is bad once it has a quarter of the slowdown. Less is taken for some other, smaller change.
  [[nodiscard]] double quarter_ratio() const { return std::pow(target_.symptom.ratio.value_or(1), 0.25); }

  // `row` compares a version with the oldest.
  [[nodiscard]] Mark mark_for(const Comparison& row) const {
    const MetricSettings& settings = range_->options->settings;
    const double margin =
        settings.metric(row.metric).margin_at(row.baseline_value.value_or(0), settings.margin_percent / 100);
    const bool beyond = (row.ratio < quarter_ratio()) == (quarter_ratio() < 1);
    return beyond && std::abs(row.ratio.value_or(1) - 1) > margin ? Mark::bad : Mark::good;
  }

  // Judges a version that is newer than the one in which the symptom was found.
  Mark judge_later(std::size_t version) {
    const CellTrials& cell = cell_of(version);
    const auto& signature = target_.symptom.signature;
    if (signature && cell.signatures().contains(*signature)) return Mark::bad;
    if (cell.count(Outcome::pass) == 0) return Mark::skipped;
    if (signature) return judge_failure({version, target_.ends.second}, *signature);
    const auto rows = compare_metrics(cell_of(target_.ends.first), cell,
                                      are_separate_runs(range_->at(target_.ends.first), range_->at(version)),
                                      range_->options->settings, default_false_alarm_percent);
    const Comparison* row = find_by(rows, target_.symptom.metric.value_or(""), &Comparison::metric);
    return row != nullptr ? mark_for(*row) : Mark::skipped;
  }

  Mark judge_speed(std::size_t version) {
    const double line = quarter_ratio();
    const auto row = measure_step({target_.ends.first, version}, [&](const Comparison& so_far) {
      return so_far.low && (so_far.low > line || so_far.high < line);
    });
    return row ? mark_for(*row) : Mark::skipped;
  }

  // Returns whether there is more to do.
  bool step() {
    const std::size_t bad = marked(Mark::bad).front();
    const auto good = marked(Mark::good);
    if (good.empty()) {
      result_->reason =
          fmt::format("{} has the fault too, though seldom; add an older version", range_->name_at(bad));
      return false;
    }
    const VersionSpan span{good.back(), bad};
    auto between = marked(Mark::untested);
    std::erase_if(between, [&](std::size_t version) { return version < span.first || version > bad; });
    const auto& signature = target_.symptom.signature;
    // The last good version must have been tested directly against the first bad one.
    if (between.empty() && (!signature || fault_verdicts_.contains(span))) {
      conclude(span, signature ? fault_verdicts_.at(span).stop_reason : confirm_slowdown(span));
      return false;
    }
    const std::size_t next = between.empty() ? span.first : between[between.size() / 2];
    mark(next, signature ? judge_failure({next, bad}, *signature) : judge_speed(next));
    return true;
  }

  // Returns why the step is not proven, or empty if it is.
  std::string confirm_slowdown(VersionSpan span) {
    const auto is_settled = [](const Comparison& so_far) { return so_far.verdict != Verdict::inconclusive; };
    const auto row =
        steps_.contains(span) ? steps_.at(span) : measure_step(span, is_settled).value_or(Comparison{});
    result_->ratio = row.ratio;
    result_->low = row.low;
    result_->high = row.high;
    if (row.verdict != Verdict::worse)
      return "the step between them is not shown to be beyond the margin; the change may be gradual";

    const double whole = target_.symptom.ratio.value_or(1);
    if (std::log(row.ratio.value_or(1)) / std::log(whole) < 2.0 / 3) {
      result_->notes.push_back(
          fmt::format("This step is only a part of the whole slowdown (ratio {}); other versions add to it.",
                      figure(whole)));
    }
    if (const auto earlier = steps_.find({target_.ends.first, span.first}); earlier != steps_.end()) {
      result_->notes.push_back(
          fmt::format("{} is already worse than {}, by a ratio of {}; bisect up to it to find that change.",
                      range_->name_at(span.first), range_->name_at(target_.ends.first),
                      figure(earlier->second.ratio.value_or(1))));
    }
    return "";
  }

  void conclude(VersionSpan span, const std::string& doubt) {
    const std::string good = range_->name_at(span.first);
    const std::string bad = range_->name_at(span.second);
    result_->step = span;
    result_->last_good = good;
    result_->first_bad = bad;
    if (!doubt.empty()) {
      result_->reason = fmt::format(
          "the regression seems to have begun after {} and no later than {}, but {}", good, bad, doubt);
    } else if (const std::size_t skipped = span.second - span.first - 1; skipped > 0) {
      result_->verdict = Bisected::narrowed;
      result_->reason = fmt::format(
          "the regression began after {} and no later than {}; {} between them could not be judged", good,
          bad, counted(skipped, "version"));
    } else {
      result_->verdict = Bisected::found;
      result_->reason = fmt::format("{} is the first bad version, and {} the last good one", bad, good);
    }
  }

  void describe(std::size_t version) {
    MarkedVersion& entry = result_->versions[version];
    if (entry.mark == Mark::untested) return;
    const CellTrials& cell = cell_of(version);
    const Symptom& symptom = target_.symptom;
    entry.count = {symptom.signature ? cell.signatures()[*symptom.signature] : cell.failures(),
                   cell.passed_or_failed()};
    if (const auto values = cell.values(symptom.metric.value_or("")); !values.empty())
      entry.value = median(values);
  }

  VersionRange* range_;
  BisectTarget target_;
  Bisection* result_;
  std::map<VersionSpan, FaultVerdict> fault_verdicts_;
  // The spans in which the newer version was shown to be worse.
  std::map<VersionSpan, Comparison> steps_;
};

}  // namespace

Bisection bisect(std::vector<TrialSource>& versions, const std::vector<TestedCell>& cells,
                 const BisectOptions& options) {
  VersionRange range{&versions, &cells, &options, std::mt19937_64(options.seed)};
  Bisection result{.versions = std::vector<MarkedVersion>(versions.size())};
  if (auto target = test_ends(range, result)) BisectSearch(range, std::move(*target), result).run();
  for (std::size_t version = 0; version < versions.size(); ++version) {
    MarkedVersion& entry = result.versions[version];
    if (!result.symptom && !cells.empty() && entry.mark == Mark::untested) {
      entry.reason = why_it_cannot_run(versions[version], 0);
      if (!entry.reason.empty()) entry.mark = Mark::skipped;
    }
    entry.identity = versions[version].identity();
    result.emulated = result.emulated || entry.identity.emulated;
  }
  return result;
}

}  // namespace clrig
