#include "harness/inquiry/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/inquiry/ends.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

// Empty if it has passed there, or was never asked to.
std::string why_it_cannot_run(Contender& version, std::size_t subject) {
  const CellTrials& cell = version.drawn(subject);
  if (cell.trials.empty()) return version.excuse(subject);
  return cell.count(Outcome::pass) == 0 ? "every trial fails: " + signature_in(cell.first()) : "";
}

class Search {
 public:
  Search(Lineup& lineup, Lead lead, Bisection& result)
      : lineup_(&lineup), lead_(std::move(lead)), result_(&result) {
    result.symptom = lead_.symptom;
    for (std::size_t version = 0; version < result.versions.size(); ++version) {
      if (version < lead_.ends.first) mark(version, Mark::skipped);
    }
    mark(lead_.ends.first, Mark::good);
    mark(lead_.ends.second, Mark::bad);
    if (lead_.ruling) rulings_[lead_.ends] = *lead_.ruling;
    if (lead_.step) steps_[lead_.ends] = *lead_.step;
  }

  void run() {
    while (step()) {
    }
    // Only now, since the search takes the symptom to stay once it has come.
    for (std::size_t version = lead_.ends.second + 1; version < result_->versions.size(); ++version)
      mark(version, judge_later(version));
    for (std::size_t version = 0; version < result_->versions.size(); ++version) describe(version);
  }

 private:
  [[nodiscard]] const CellTrials& cell_of(std::size_t version) const {
    return lineup_->at(version).drawn(lead_.subject);
  }

  void mark(std::size_t version, Mark mark) {
    MarkedVersion& entry = result_->versions[version];
    entry.mark = mark;
    if (mark != Mark::skipped) return;
    entry.reason = why_it_cannot_run(lineup_->at(version), lead_.subject);
    if (entry.reason.empty()) entry.reason = "its figures do not compare with the others'";
  }

  [[nodiscard]] std::vector<std::size_t> marked(Mark mark) const {
    std::vector<std::size_t> found;
    for (std::size_t version = 0; version < result_->versions.size(); ++version) {
      if (result_->versions[version].mark == mark) found.push_back(version);
    }
    return found;
  }

  // Of the first of the two. The second has the failure.
  Mark judge_failure(Span span, const std::string& signature) {
    const Ruling& ruling = rulings_[span] = lineup_->duel(span, lead_.subject, signature);
    if (ruling.fault == Ruling::Fault::present) return Mark::bad;
    return cell_of(span.first).count(Outcome::pass) > 0 ? Mark::good : Mark::skipped;
  }

  std::optional<Comparison> measure_step(Span span, const std::function<bool(const Comparison&)>& suffices) {
    auto row =
        measure(lineup_->at(span.first), lineup_->at(span.second), lead_.subject,
                lead_.symptom.metric.value_or(""), lineup_->options->scales, lineup_->random, suffices);
    if (row && row->verdict == Verdict::worse) steps_[span] = *row;
    return row;
  }

  // The slowdown has begun once a version has a quarter of it. Less is taken for some other, smaller change.
  [[nodiscard]] double quarter_ratio() const { return std::pow(lead_.symptom.ratio.value_or(1), 0.25); }

  // `row` sets a version against the oldest.
  [[nodiscard]] Mark mark_for(const Comparison& row) const {
    const Scales& scales = lineup_->options->scales;
    const double margin =
        scales.metric(row.metric).margin_at(row.baseline_value.value_or(0), scales.margin_percent / 100);
    const bool beyond = (row.ratio < quarter_ratio()) == (quarter_ratio() < 1);
    return beyond && std::abs(row.ratio.value_or(1) - 1) > margin ? Mark::bad : Mark::good;
  }

  // Of a version after the one in which the symptom was found.
  Mark judge_later(std::size_t version) {
    const CellTrials& cell = cell_of(version);
    const auto& signature = lead_.symptom.signature;
    if (signature && cell.signatures().contains(*signature)) return Mark::bad;
    if (cell.count(Outcome::pass) == 0) return Mark::skipped;
    if (signature) return judge_failure({version, lead_.ends.second}, *signature);
    const auto rows = weigh(cell_of(lead_.ends.first), cell,
                            sampling_of(lineup_->at(lead_.ends.first), lineup_->at(version)),
                            lineup_->options->scales, default_false_alarm_percent);
    const auto row = std::ranges::find(rows, lead_.symptom.metric.value_or(""), &Comparison::metric);
    return row == rows.end() ? Mark::skipped : mark_for(*row);
  }

  Mark judge_speed(std::size_t version) {
    const double line = quarter_ratio();
    const auto row = measure_step({lead_.ends.first, version}, [&](const Comparison& so_far) {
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
          fmt::format("{} has the fault too, though seldom; add an older version", lineup_->name_at(bad));
      return false;
    }
    const Span span{good.back(), bad};
    auto between = marked(Mark::untested);
    std::erase_if(between, [&](std::size_t version) { return version < span.first || version > bad; });
    const auto& signature = lead_.symptom.signature;
    // The last good version must hold up against the first bad one itself.
    if (between.empty() && (!signature || rulings_.contains(span))) {
      conclude(span, signature ? rulings_.at(span).excuse : confirm_slowdown(span));
      return false;
    }
    const std::size_t next = between.empty() ? span.first : between[between.size() / 2];
    mark(next, signature ? judge_failure({next, bad}, *signature) : judge_speed(next));
    return true;
  }

  // Returns what keeps the step from being shown, if anything.
  std::string confirm_slowdown(Span span) {
    const auto is_settled = [](const Comparison& so_far) { return so_far.verdict != Verdict::inconclusive; };
    const auto row =
        steps_.contains(span) ? steps_.at(span) : measure_step(span, is_settled).value_or(Comparison{});
    result_->ratio = row.ratio;
    result_->low = row.low;
    result_->high = row.high;
    if (row.verdict != Verdict::worse)
      return "the step between them is not shown to be beyond the margin; the change may be gradual";

    const double whole = lead_.symptom.ratio.value_or(1);
    if (std::log(row.ratio.value_or(1)) / std::log(whole) < 2.0 / 3) {
      result_->notes.push_back(fmt::format(
          "This step is only a part of the whole ratio of {}; other versions add to it.", figure(whole)));
    }
    if (const auto earlier = steps_.find({lead_.ends.first, span.first}); earlier != steps_.end()) {
      result_->notes.push_back(
          fmt::format("{} is already worse than {}, by a ratio of {}; bisect up to it to find that change.",
                      lineup_->name_at(span.first), lineup_->name_at(lead_.ends.first),
                      figure(earlier->second.ratio.value_or(1))));
    }
    return "";
  }

  void conclude(Span span, const std::string& doubt) {
    const std::string good = lineup_->name_at(span.first);
    const std::string bad = lineup_->name_at(span.second);
    result_->step = span;
    result_->last_good = good;
    result_->first_bad = bad;
    if (!doubt.empty()) {
      result_->reason = fmt::format("it seems to have come after {} and by {}, but {}", good, bad, doubt);
    } else if (const std::size_t skipped = span.second - span.first - 1; skipped > 0) {
      result_->verdict = Bisected::narrowed;
      result_->reason = fmt::format("it came after {} and by {}; {} between them could not be judged", good,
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
    const Symptom& symptom = lead_.symptom;
    entry.count = {symptom.signature ? cell.signatures()[*symptom.signature] : cell.failures(),
                   cell.telling()};
    if (const auto values = cell.values(symptom.metric.value_or("")); !values.empty())
      entry.value = median(values);
  }

  Lineup* lineup_;
  Lead lead_;
  Bisection* result_;
  std::map<Span, Ruling> rulings_;
  // Those that were shown to be worse.
  std::map<Span, Comparison> steps_;
};

}  // namespace

Bisection bisect(std::vector<Contender>& versions, const std::vector<Subject>& subjects,
                 const BisectOptions& options) {
  Lineup lineup{&versions, &subjects, &options, std::mt19937_64(options.seed)};
  Bisection result{.versions = std::vector<MarkedVersion>(versions.size())};
  if (auto lead = test_ends(lineup, result)) Search(lineup, std::move(*lead), result).run();
  for (std::size_t version = 0; version < versions.size(); ++version) {
    MarkedVersion& entry = result.versions[version];
    if (!result.symptom && !subjects.empty() && entry.mark == Mark::untested) {
      entry.reason = why_it_cannot_run(versions[version], 0);
      if (!entry.reason.empty()) entry.mark = Mark::skipped;
    }
    entry.identity = versions[version].identity();
    result.emulated = result.emulated || entry.identity.emulated;
  }
  return result;
}

}  // namespace clrig
