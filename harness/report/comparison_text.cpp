#include "harness/report/comparison_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/output/grouping.hpp"
#include "harness/output/junit.hpp"
#include "harness/output/markdown.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/summaries.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

using Lines = std::vector<std::string>;

std::string text_of(const std::optional<double>& value, bool lower_bound = false) {
  return value ? (lower_bound ? "at least " : "") + figure(*value) : "";
}

std::string metric_of(const Comparison& row) {
  return row.unit.empty() ? row.metric : fmt::format("{} ({})", row.metric, row.unit);
}

std::string interval_of(const Comparison& row) {
  if (!row.low) return "";
  const bool usual = std::abs(row.confidence - interval_confidence) < 1e-9;
  std::string ends = text_of(row.low) + " to " + text_of(row.high);
  // A steady GPU's interval is narrower than four digits show.
  if (text_of(row.low) == text_of(row.high) && row.low != row.high)
    ends = fmt::format("{:.6f} to {:.6f}", *row.low, row.high.value_or(0));
  return ends + (usual ? "" : fmt::format(" ({:.4g}%)", 100 * row.confidence));
}

std::string remark_on(const Comparison& row) {
  Lines parts;
  if (row.probably_worse) parts.emplace_back("probably worse");
  if (row.verdict == Verdict::inconclusive && !row.cleared && !row.probably_worse &&
      row.metric != failure_rate_metric)
    parts.emplace_back("a large change is not ruled out");
  if (!row.reason.empty()) parts.push_back(row.reason);
  if (row.more_trials)
    parts.push_back(fmt::format("about {} more trials a side would settle it", *row.more_trials));
  if (row.open && !row.more_trials)
    parts.emplace_back("settling it would probably take over 100 times as many trials");
  if (row.expected) parts.push_back("known: " + *row.expected);
  return join(parts, "; ");
}

std::string sides_of(const Comparison& row) {
  return fmt::format("{} against {}",
                     labelled(row.candidate + ' ' + row.candidate_version, row.candidate_emulated),
                     labelled(row.baseline + ' ' + row.baseline_version, row.baseline_emulated));
}

bool fails_on_both_sides(const Comparison& row) {
  return row.is_unexpectedly(Verdict::same) && row.metric == failure_rate_metric && !row.never_failed();
}

void print_table(const std::vector<Comparison>& rows) {
  if (std::ranges::all_of(rows, &Comparison::is_uneventful)) return;
  const Comparison& first = rows[0];
  const AxisSplit split(rows, [](const Comparison& row) { return row.axes; });
  print_line('\n' + sides_of(first));
  print_line(fmt::format("{} on {}", case_title(first.scenario, split.shared()),
                         first.nodes || first.among_hosts ? first.place() : first.device.id));
  Table table({"", "metric", ">baseline", ">candidate", ">ratio",
               fmt::format("{}% interval", 100 * interval_confidence), "verdict", ""});
  for (const auto& row : rows) {
    if (row.is_uneventful()) continue;
    table.add({split.own(row.axes), metric_of(row), text_of(row.baseline_value, row.baseline_lower_bound),
               text_of(row.candidate_value, row.candidate_lower_bound), text_of(row.ratio), interval_of(row),
               std::string(name_of(row.verdict)), remark_on(row)});
  }
  table.print();
}

JUnit::Result result_of(const Comparison& row, bool inconclusive_fails) {
  if (fails_on_both_sides(row))
    return {row.cleared ? "skipped" : "failure", "it fails on both sides: " + row.reason};
  if (!row.expected && row.cleared && (row.verdict == Verdict::same || row.verdict == Verdict::better))
    return {};
  Lines parts{std::string(name_of(row.verdict))};
  if (row.ratio) parts.push_back("ratio " + text_of(row.ratio));
  for (const auto& part : {interval_of(row), remark_on(row)}) {
    if (!part.empty()) parts.push_back(part);
  }
  const bool fails = !row.expected && (!row.cleared || inconclusive_fails);
  if (!fails) return {"skipped", join(parts)};
  return {"failure", join(parts), parts[0], sides_of(row)};
}

// GitHub takes 65,536 characters in a comment. These limits keep the summary under that, and readable.
constexpr std::size_t most_rows = 12;
constexpr std::size_t most_lines = 10;

std::string brief(const std::string& raw, std::size_t most = 200) {
  std::string safe = markdown::text(raw);
  for (std::size_t kept = most; safe.size() > most; kept = kept * 3 / 4)
    safe = markdown::text(raw.substr(0, kept)) + "…";
  return safe;
}

std::string left_out(std::size_t count, std::size_t most) {
  return count > most ? fmt::format("\nAnd {} more, which the report has.\n", count - most) : "";
}

std::string bullets(const Lines& lines, std::string_view label) {
  std::string list = lines.empty() ? "" : "\n";
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
    list += fmt::format("- {}{}\n", label, brief(lines[i], 400));
  return list + left_out(lines.size(), most_lines);
}

// The largest changes come first, and failures before those.
std::string markdown_rows(const Analysis& analysis, const std::string& heading, bool folded, auto wanted) {
  std::vector<Comparison> rows;
  std::ranges::copy_if(analysis.comparisons, std::back_inserter(rows), wanted);
  if (rows.empty()) return "";
  std::ranges::stable_sort(rows, std::greater{}, [](const Comparison& row) {
    return std::pair(row.metric == failure_rate_metric, std::abs(std::log(row.ratio.value_or(1))));
  });
  std::vector<Lines> table{{"Cell", "Driver", "Metric", "Baseline", "Candidate", "Ratio",
                            fmt::format("{}% interval", 100 * interval_confidence), "Remarks"}};
  for (const Comparison& row : std::span(rows).first(std::min(rows.size(), most_rows))) {
    table.push_back({brief(row.title()), brief(labelled(row.candidate, row.emulated), 60),
                     brief(metric_of(row), 60), text_of(row.baseline_value, row.baseline_lower_bound),
                     text_of(row.candidate_value, row.candidate_lower_bound), text_of(row.ratio),
                     interval_of(row), brief(remark_on(row))});
  }
  const std::string body = markdown::table(table) + left_out(rows.size(), most_rows);
  if (folded)
    return fmt::format("\n<details><summary>{} ({})</summary>\n\n{}\n</details>\n", heading, rows.size(),
                       body);
  return fmt::format("\n**{} ({})**\n\n{}", heading, rows.size(), body);
}

const char* headline_of(const Analysis& analysis) {
  if (analysis.has_finding()) return "something got worse";
  if (!analysis.gaps.empty()) return "this comparison clears nothing";
  if (std::ranges::any_of(analysis.comparisons, &Comparison::probably_worse))
    return "something probably got worse, but it is not proven";
  if (analysis.undecided() > 0) return "nothing is shown to be worse, but some results are not cleared";
  if (analysis.has_unexpected(Verdict::inconclusive))
    return "nothing got much worse, but some cells are inconclusive";
  return analysis.count(Verdict::worse) > 0 ? "only known failures got worse" : "nothing got worse";
}

}  // namespace

void print_analysis(const Analysis& analysis) {
  const auto key = [](const Comparison& row) {
    return std::tuple(row.baseline, row.candidate, row.scenario, workload_in(row.axes), row.device.id,
                      row.device.model, row.host, row.nodes, row.emulated);
  };
  for_each_stretch(analysis.comparisons, key, print_table);
  print_line("");
  print_some(analysis.notes);
  print_some(analysis.findings, "Finding: ");
  print_some(analysis.gaps, "Gap: ");
  print_line(analysis.totals());
  if (analysis.status() != Exit::undecided) return;
  const bool only_failures = std::ranges::all_of(analysis.comparisons, [](const Comparison& row) {
    return row.cleared || row.metric == failure_rate_metric;
  });
  const char* more_trials = analysis.between_runs
                                ? "run again on a quiet host, with no --trials"
                                : R"(add trials with "clrig run --resume --out RUN --budget 10m")";
  print_line(fmt::format("Not cleared: {} {}", counted(analysis.undecided(), "result"),
                         only_failures ? "with many failures. If they are known, name them with --expect."
                                       : fmt::format("may be much worse. To decide, {}.", more_trials)));
}

std::string to_junit(const Analysis& analysis, bool inconclusive_fails) {
  JUnit suite;
  // GitLab keeps one case of each class and name in a job, and a gate writes two comparisons.
  const std::string group = analysis.between_runs ? "clrig.compare.earlier-runs" : "clrig.compare";
  for (const Comparison& row : analysis.comparisons) {
    suite.add(fmt::format("{}.{}.against.{}", group, row.candidate, row.baseline),
              labelled(row.title() + ": " + row.metric, row.emulated), 0, result_of(row, inconclusive_fails));
  }
  for (const auto& finding : analysis.findings) suite.add(group, finding, 0, {"failure", finding});
  for (const auto& gap : analysis.gaps) suite.add(group, gap, 0, {"error", gap});
  return suite.document();
}

std::string to_markdown(const Analysis& analysis) {
  Lines sides;
  for (const Comparison& row : analysis.comparisons) add_once(sides, sides_of(row));
  std::string page = fmt::format("### clrig: {}\n\n{}\n", headline_of(analysis), analysis.totals());
  if (analysis.error_rate_holds)
    page += fmt::format("New failure signatures aside, the chance of any false alarm is at most {:.3g}%.\n",
                        analysis.false_alarm_percent);
  page +=
      bullets(sides, "") + bullets(analysis.findings, "**Finding:** ") + bullets(analysis.gaps, "**Gap:** ");

  const auto with = [](Verdict verdict) {
    return [=](const Comparison& row) { return row.is_unexpectedly(verdict); };
  };
  page += markdown_rows(analysis, "Worse", false, with(Verdict::worse));
  page += markdown_rows(analysis, "Probably worse", false, &Comparison::probably_worse);
  page += markdown_rows(analysis, "Not cleared", false, [](const Comparison& row) {
    return row.verdict != Verdict::worse && !row.cleared && !row.probably_worse && !fails_on_both_sides(row);
  });
  page += markdown_rows(analysis, "Failing on both sides", false, fails_on_both_sides);
  page += markdown_rows(analysis, "Better", true, with(Verdict::better));
  page += markdown_rows(analysis, "Inconclusive", true, [](const Comparison& row) {
    return row.is_unexpectedly(Verdict::inconclusive) && row.cleared;
  });
  page += markdown_rows(analysis, "Known failures", true, [](const Comparison& row) {
    return row.expected && row.metric == failure_rate_metric;
  });
  return page + bullets(analysis.notes, "");
}

}  // namespace clrig
