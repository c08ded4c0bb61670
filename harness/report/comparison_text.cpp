#include "harness/report/comparison_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "harness/output/grouping.hpp"
#include "harness/report/test_changes_text.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::string text_of(const std::optional<double>& value, bool lower_bound = false) {
  return value ? (lower_bound ? "at least " : "") + figure(*value) : "";
}

std::string metric_of(const Comparison& row) {
  return row.unit.empty() ? row.metric : fmt::format("{} ({})", row.metric, row.unit);
}

// Names the row's confidence unless it is the `stated` one.
std::string interval_of(const Comparison& row, double stated = interval_confidence) {
  if (!row.low) return "";
  std::string ends = text_of(row.low) + " to " + text_of(row.high);
  // A steady GPU's interval is narrower than four digits show.
  if (text_of(row.low) == text_of(row.high) && row.low != row.high)
    ends = fmt::format("{:.6f} to {:.6f}", *row.low, row.high.value_or(0));
  return ends +
         (std::abs(row.confidence - stated) < 1e-9 ? "" : fmt::format(" ({:.4g}%)", 100 * row.confidence));
}

// The confidence that all of the rows' intervals have, or 0 if they differ.
double shared_confidence(std::span<const Comparison> rows) {
  std::optional<double> shared;
  for (const Comparison& row : rows) {
    if (!row.low) continue;
    if (shared && std::abs(*shared - row.confidence) >= 1e-9) return 0;
    shared = row.confidence;
  }
  return shared.value_or(interval_confidence);
}

std::string interval_heading(double confidence) {
  return confidence > 0 ? fmt::format("{:.4g}% interval", 100 * confidence) : "interval (confidence)";
}

std::string remark_on(const Comparison& row) {
  Words parts;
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

void add_table(Document& out, const std::vector<Comparison>& rows) {
  const Comparison& first = rows[0];
  const AxisSplit split(rows, [](const Comparison& row) { return row.axes; });
  out.line(fmt::format("{} on {}", case_title(first.scenario, split.shared()),
                       first.nodes || first.among_hosts ? first.place() : first.device.id));
  const double confidence = shared_confidence(rows);
  Table table(
      {"", "metric", ">baseline", ">candidate", ">ratio", interval_heading(confidence), "verdict", ""});
  for (const auto& row : rows) {
    table.add({split.own(row.axes), metric_of(row), text_of(row.baseline_value, row.baseline_lower_bound),
               text_of(row.candidate_value, row.candidate_lower_bound), text_of(row.ratio),
               interval_of(row, confidence), std::string(name_of(row.verdict)), remark_on(row)});
  }
  out.table(table);
}

Document tables_of(const std::vector<Comparison>& rows) {
  const auto key = [](const Comparison& row) {
    return std::tuple(row.baseline, row.candidate, row.scenario, workload_in(row.axes), row.device.id,
                      row.device.model, row.host, row.nodes, row.emulated);
  };
  Document out;
  std::string above;
  for_each_group(rows, key, [&](const std::vector<Comparison>& some) {
    const std::string sides = sides_of(some[0]);
    if (std::exchange(above, sides) != sides) out.paragraph(sides);
    add_table(out, some);
  });
  return out;
}

// Whether nothing is against the row but that its trials are too few or too noisy.
bool is_only_uncertain(const Comparison& row) {
  return row.verdict == Verdict::inconclusive && !row.probably_worse && row.metric != failure_rate_metric;
}

// Adds a line for the rows that have the same drivers and result, with their number in each scenario.
void add_counts(Document& out, const std::vector<Comparison>& rows) {
  std::map<std::string, std::map<std::string, std::map<std::string, int>>> counts;
  for (const Comparison& row : rows) {
    const std::string result =
        is_only_uncertain(row) ? "inconclusive figures"
                               : fmt::format("{} {} ({})", row.metric, name_of(row.verdict), remark_on(row));
    ++counts[sides_of(row)][result][row.scenario];
  }
  for (const auto& [sides, results] : counts) {
    out.paragraph(sides + ", counted by scenario");
    for (const auto& [result, scenarios] : results) {
      Words parts;
      for (const auto& [scenario, count] : scenarios)
        parts.push_back(fmt::format("{} in {}", count, scenario));
      out.line(fmt::format("  {}: {}", result, join(parts)));
    }
  }
}

// While the tables are too long, this leaves out the rows that are cleared, then counts those that are only
// uncertain, and then counts the failure rates. A figure that is worse or probably worse always has its row.
void add_rows(Document& out, const Analysis& analysis, bool inconclusive_fails) {
  std::vector<Comparison> rows = analysis.comparisons;
  std::erase_if(rows, std::mem_fn(&Comparison::is_uneventful));
  const auto too_long = [&] {
    return rows.size() > screen_lines || height_of(tables_of(rows)) > screen_lines;
  };
  const auto is_harmless = [&](const Comparison& row) {
    return row.cleared && row.verdict != Verdict::worse && !fails_on_both_sides(row) &&
           (!inconclusive_fails || row.verdict != Verdict::inconclusive);
  };
  const std::size_t cleared = too_long() ? std::erase_if(rows, is_harmless) : 0;
  std::vector<Comparison> summed;
  const auto count_instead = [&](auto is_counted) {
    if (!too_long()) return;
    std::ranges::copy_if(rows, std::back_inserter(summed), is_counted);
    std::erase_if(rows, is_counted);
  };
  count_instead(is_only_uncertain);
  count_instead([](const Comparison& row) { return row.metric == failure_rate_metric; });
  out.append(tables_of(rows));
  add_counts(out, summed);
  if (cleared == 0 && summed.empty()) return;
  out.paragraph((cleared > 0 ? fmt::format("Not listed: {}. ", counted(cleared, "cleared result")) : "") +
                R"(The report and "clrig compare --json" have the details.)");
}

TestResult result_of(const Comparison& row, bool inconclusive_fails) {
  if (fails_on_both_sides(row))
    return {row.cleared ? "skipped" : "failure", "it fails on both sides: " + row.reason};
  if (!row.expected && row.cleared && (row.verdict == Verdict::same || row.verdict == Verdict::better))
    return {};
  Words parts{std::string(name_of(row.verdict))};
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

void add_bullets(Document& out, const Words& lines, const RichText& label = {}) {
  std::vector<RichText> items;
  for (const auto& line : std::span(lines).first(std::min(lines.size(), most_lines)))
    items.push_back(label + shortened(line, 400));
  out.list(items);
  add_rest_count(out, lines.size(), most_lines);
}

// Adds a table of the wanted rows: failure rates first, and then the largest changes.
void add_summary_rows(Document& out, const Analysis& analysis, const std::string& heading, bool folded,
                      auto wanted) {
  std::vector<Comparison> rows;
  std::ranges::copy_if(analysis.comparisons, std::back_inserter(rows), wanted);
  if (rows.empty()) return;
  std::ranges::stable_sort(rows, std::greater{}, [](const Comparison& row) {
    return std::pair(row.metric == failure_rate_metric, std::abs(std::log(row.ratio.value_or(1))));
  });
  const auto shown = std::span(rows).first(std::min(rows.size(), most_rows));
  const double confidence = shared_confidence(shown);
  Table table({"Cell", "Driver", "Metric", "Baseline", "Candidate", "Ratio", interval_heading(confidence),
               "Remarks"});
  for (const Comparison& row : shown) {
    table.add({shortened(row.title(), 200), shortened(labelled(row.candidate, row.emulated), 60),
               shortened(metric_of(row), 60), text_of(row.baseline_value, row.baseline_lower_bound),
               text_of(row.candidate_value, row.candidate_lower_bound), text_of(row.ratio),
               interval_of(row, confidence), shortened(remark_on(row), 200)});
  }
  const std::string title = fmt::format("{} ({})", heading, rows.size());
  out.line(folded ? markup("<details><summary>") + title + markup("</summary>") : bold(title));
  out.table(table);
  add_rest_count(out, rows.size(), most_rows);
  if (folded) out.line(markup("</details>"));
}

const char* headline_of(const Analysis& analysis) {
  if (analysis.has_unexpected(Verdict::worse)) return "something got worse";
  if (analysis.has_finding()) return "something fails or is missing; see the findings";
  if (!analysis.gaps.empty()) return "this comparison clears nothing";
  if (std::ranges::any_of(analysis.comparisons, &Comparison::probably_worse))
    return "something probably got worse, but it is not proven";
  if (analysis.undecided() > 0) return "nothing is shown to be worse, but some results are not cleared";
  if (analysis.has_unexpected(Verdict::inconclusive))
    return "nothing got much worse, but some cells are inconclusive";
  return analysis.count(Verdict::worse) > 0 ? "only known failures got worse" : "nothing got worse";
}

void add_tests(Document& out, const Analysis& analysis, bool inconclusive_fails) {
  // GitLab keeps one case of each class and name in a job, and a gate writes two comparisons.
  const std::string group = analysis.between_runs ? "clrig.compare.earlier-runs" : "clrig.compare";
  for (const Comparison& row : analysis.comparisons) {
    out.tests.push_back({fmt::format("{}.{}.against.{}", group, row.candidate, row.baseline),
                         labelled(row.title() + ": " + row.metric, row.emulated), 0,
                         result_of(row, inconclusive_fails)});
  }
  add_test_change_cases(out, group, analysis.test_changes);
  for (const auto& finding : analysis.findings)
    out.tests.push_back({group, finding, 0, {"failure", finding}});
  for (const auto& gap : analysis.gaps) out.tests.push_back({group, gap, 0, {"error", gap}});
  for (const auto& doubt : analysis.doubts) out.tests.push_back({group, doubt, 0, {"failure", doubt}});
}

}  // namespace

std::string verdict_line(const Analysis& analysis) {
  if (analysis.status() != Exit::undecided) return fmt::format("Verdict: {}.", headline_of(analysis));
  if (analysis.undecided() == analysis.doubts.size())
    return R"(Not cleared: a program's results could not be judged. Give it a digest, number or check, or see "clrig diff".)";
  const bool only_failures = std::ranges::all_of(analysis.comparisons, [](const Comparison& row) {
    return row.cleared || row.metric == failure_rate_metric;
  });
  const char* advice =
      analysis.between_runs
          ? "compare with more baseline runs, or measure both drivers in one run, on a quiet host"
          : R"(add trials with "clrig run --resume --out RUN --budget 10m")";
  return fmt::format("Not cleared: {} {}", counted(analysis.undecided(), "result"),
                     only_failures ? "with many failures. If they are known, name them with --expect."
                                   : fmt::format("may be much worse. To decide, {}.", advice));
}

Document results_of(const Analysis& analysis, bool inconclusive_fails) {
  Document out;
  add_rows(out, analysis, inconclusive_fails);
  add_test_changes(out, analysis.test_changes);
  out.blank();
  add_some(out, analysis.notes);
  add_some(out, analysis.findings, "Finding: ");
  add_some(out, analysis.gaps, "Gap: ");
  add_some(out, analysis.doubts, "Undecided: ");
  out.line(analysis.totals());
  return out;
}

Document document_of(const Analysis& analysis, bool inconclusive_fails) {
  Document out = results_of(analysis, inconclusive_fails);
  const bool fails_by_flag = analysis.status(inconclusive_fails) != analysis.status();
  out.line(fails_by_flag ? "Not cleared: some results are inconclusive, and --fail-on-inconclusive was given."
                         : verdict_line(analysis));
  out.json = encode(analysis);
  add_tests(out, analysis, inconclusive_fails);
  return out;
}

Document pull_request_summary(const Analysis& analysis) {
  Words sides;
  for (const Comparison& row : analysis.comparisons) add_once(sides, sides_of(row));
  Document out;
  out.heading(3, fmt::format("clrig: {}", headline_of(analysis)));
  RichText totals = analysis.totals();
  if (analysis.error_rate_holds) {
    totals = totals + markup(fmt::format(
                          "\nNew failure signatures aside, the chance of any false alarm is at most {:.3g}%.",
                          analysis.false_alarm_percent));
  }
  out.line(totals);
  add_bullets(out, sides);
  add_bullets(out, analysis.findings, bold("Finding:") + " ");
  add_bullets(out, analysis.gaps, bold("Gap:") + " ");
  add_bullets(out, analysis.doubts, bold("Undecided:") + " ");
  add_test_changes(out, analysis.test_changes);

  const auto with = [](Verdict verdict) {
    return [=](const Comparison& row) { return row.is_unexpectedly(verdict); };
  };
  add_summary_rows(out, analysis, "Worse", false, with(Verdict::worse));
  add_summary_rows(out, analysis, "Probably worse", false, &Comparison::probably_worse);
  add_summary_rows(out, analysis, "Not cleared", false, [](const Comparison& row) {
    return row.verdict != Verdict::worse && !row.cleared && !row.probably_worse && !fails_on_both_sides(row);
  });
  add_summary_rows(out, analysis, "Failing on both sides", false, fails_on_both_sides);
  add_summary_rows(out, analysis, "Better", true, with(Verdict::better));
  add_summary_rows(out, analysis, "Inconclusive", true, [](const Comparison& row) {
    return row.is_unexpectedly(Verdict::inconclusive) && row.cleared;
  });
  add_summary_rows(out, analysis, "Known failures", true,
                   [](const Comparison& row) { return row.expected && row.metric == failure_rate_metric; });
  add_bullets(out, analysis.notes);
  return out;
}

}  // namespace clrig
