// Turns the rows of a comparison into the summary's sentences on what got worse or better.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "harness/output/grouping.hpp"
#include "harness/report/html/limits.hpp"
#include "harness/report/html/points.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/words.hpp"

namespace clrig::report {
namespace {

using Rows = std::vector<const Comparison*>;

// A reason is clipped, since it may list thousands of new signatures.
constexpr std::size_t longest_reason = 240;

// "27% lower", "3.1 times as high".
std::string size_of_change(double ratio) {
  if (ratio >= 2)
    return fmt::format("{} times as high",
                       ratio < 10 ? fmt::format("{:.1f}", ratio) : amount_text(std::round(ratio)));
  const double percent = 100 * std::abs(ratio - 1);
  // Rounding must not turn a small change into none, or what is left into nothing.
  if (ratio < 0.001) return "over 99.9% lower";
  return fmt::format("{:.{}f}% {}", percent, percent < 10 || ratio < 0.01 ? 1 : 0,
                     ratio < 1 ? "lower" : "higher");
}

std::string change_in_failures(const Comparison& row) {
  const double before = row.baseline_value.value_or(0);
  const double after = row.candidate_value.value_or(0);
  if (row.verdict == Verdict::better) return after == 0 ? "no longer fails" : "fails less often";
  if (!row.baseline_value) return "fails, where the baseline could not run";
  if (before == 0) return "now fails";
  return after > before ? "fails more often" : "fails in a new way";
}

// Describes the change in rows of one metric, which come worst first.
std::string change_in(const Rows& rows, double margin) {
  const Comparison& row = *rows[0];
  if (row.metric == failure_rate_metric) return change_in_failures(row);
  const std::string metric = metric_title(row.metric);
  const double ratio = row.ratio.value_or(1);
  if (row.nodes && (!row.reason.empty() || std::abs(ratio - 1) <= margin) && row.verdict == Verdict::worse)
    return metric + " is worse on some nodes";
  const std::string size = size_of_change(ratio);
  const char* qualifier = "";
  if (ratio < 1 ? row.baseline_lower_bound : row.candidate_lower_bound) qualifier = "at least ";
  if (size != size_of_change(rows.back()->ratio.value_or(1))) qualifier = "up to ";
  return fmt::format("{} is {}{}{}", metric, row.probably_worse ? "probably " : "", qualifier, size);
}

std::string figures_of(const Comparison& row) {
  if (row.metric == failure_rate_metric || (row.nodes && !row.reason.empty()) || !row.candidate_value ||
      !row.baseline_value)
    return clipped(row.reason, longest_reason);
  const auto side = [](double value, bool bound) { return (bound ? "at least " : "") + amount_text(value); };
  return fmt::format("{}{} against {}", side(*row.candidate_value, row.candidate_lower_bound),
                     row.unit.empty() ? "" : ' ' + row.unit,
                     side(*row.baseline_value, row.baseline_lower_bound));
}

// Sums up rows that share drivers, device and workload, and come worst first.
Point point_of(const Rows& rows, bool name_driver, const ReportInput& input) {
  std::vector<Rows> by_metric;
  std::set<std::size_t> cases;
  Axes shared = rows[0]->axes;
  for (const Comparison* row : rows) {
    auto same = std::ranges::find(by_metric, row->metric, [](const Rows& some) { return some[0]->metric; });
    (same == by_metric.end() ? by_metric.emplace_back() : *same).push_back(row);
    cases.insert(input.case_of(*row));
    keep_shared(shared, row->axes);
  }
  // p99 latency goes last: it changes most, but is the least informative.
  std::ranges::stable_partition(by_metric,
                                [](const Rows& some) { return some[0]->metric != "latency_p99_ms"; });
  const double margin = input.request.options.margin_percent / 100;
  const Words changes = map_to_vector(by_metric, [&](const Rows& some) { return change_in(some, margin); });

  const Comparison& top = *by_metric[0][0];
  const auto [baseline, candidate] = sides_of(top, input.request.runs.size());
  std::string detail = fmt::format("Under {} against {}", candidate, baseline);
  if (top.nodes || !input.has_one_model()) detail += " on " + (top.nodes ? top.place() : top.device.model);
  if (top.among_hosts) detail += " at " + top.host;
  if (cases.size() > 1) {
    detail += fmt::format(", in {}, such as {}", many(cases.size(), "case"),
                          input.titles.settings(top.scenario, top.axes, shared));
  }
  return {fmt::format("{}{}: {}.", input.titles.of(top.scenario, shared),
                      name_driver ? " under " + top.candidate : "", in_prose(changes, changes.size())),
          fmt::format("{}: {}.", detail, figures_of(top)), "comparisons", top.emulated, top.expected};
}

std::vector<Point> points_where(const ReportInput& input, auto is_wanted) {
  if (!input.analysis) return {};
  Rows rows;
  bool several = false;
  for (const Comparison& row : input.analysis->comparisons) {
    several = several || row.candidate != input.analysis->comparisons[0].candidate;
    if (is_wanted(row)) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, {}, [](const Comparison* row) {
    return std::pair(row->expected.has_value(), -severity_of(*row));
  });
  std::map<std::string, std::size_t> numbers;
  std::vector<Rows> topics;
  for (const Comparison* row : rows) {
    const std::string key =
        join({row->candidate, row->baseline, row->device.model, row->host, row->scenario, rate_key(row->axes),
              row->metric == failure_rate_metric ? change_in_failures(*row) : "",
              row->emulated ? "emulated" : "", row->expected.value_or("")},
             "\n");
    const auto [found, is_new] = numbers.try_emplace(key, topics.size());
    (is_new ? topics.emplace_back() : topics[found->second]).push_back(row);
  }
  return map_to_vector(topics, [&](const Rows& topic) { return point_of(topic, several, input); });
}

}  // namespace

double severity_of(const Comparison& row) {
  if (const double ratio = row.ratio.value_or(0); row.metric != failure_rate_metric)
    return ratio > 0 ? std::abs(std::log(ratio)) : 0;
  const double change = std::abs(row.candidate_value.value_or(0) - row.baseline_value.value_or(0));
  // Failing as often but in another way ranks with a halving of speed.
  return change > 0 ? 1000 + change : std::numbers::ln2;
}

std::pair<std::string, std::string> sides_of(const Comparison& row, std::size_t runs) {
  std::pair sides(with_version(row.baseline, row.baseline_version),
                  with_version(row.candidate, row.candidate_version));
  if (sides.first != sides.second) return sides;
  return {runs > 2 ? "the earlier runs" : "the earlier run", sides.second + " in the last run"};
}

std::vector<Point> changes_that_are(Verdict verdict, const ReportInput& input) {
  return points_where(input, [&](const Comparison& row) { return row.verdict == verdict; });
}

std::vector<Point> suspected_changes(const ReportInput& input) {
  return points_where(input, [](const Comparison& row) { return row.probably_worse; });
}

}  // namespace clrig::report
