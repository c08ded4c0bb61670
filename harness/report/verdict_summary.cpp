#include "harness/report/verdict_summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/summaries.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

struct VerdictSummary {
  std::string verdict;
  // "good", "bad" or "inconclusive".
  std::string tone;
  std::string reason;
  Words lines;
  Words headings;
  std::vector<Words> rows;
  Words notes;
  bool emulated = false;

  static void fields(auto& self, auto&& field) {
    field("verdict", self.verdict);
    field("tone", self.tone);
    field("reason", self.reason);
    field("lines", self.lines);
    field("headings", self.headings);
    field("rows", self.rows);
    field("notes", self.notes);
    field("emulated", self.emulated);
  }
};

std::string count_text(Count count) {
  return count.of > 0 ? fmt::format("{} of {}", count.hits, count.of) : "";
}

VerdictSummary verdict_summary_of(const Verification& result) {
  const bool decided = result.verdict == FixStatus::fixed || result.verdict == FixStatus::still_failing;
  const char* tone = result.verdict == FixStatus::fixed ? "good" : "bad";
  VerdictSummary summary{
      .verdict = std::string(name_of(result.verdict)),
      .tone = decided ? tone : "inconclusive",
      .reason = result.reason,
      .lines = {"Broken: " + result.broken.label(), "Candidate: " + result.candidate.label()},
      .headings = {"cell", "fault", "broken failed", "candidate failed", "rate at most", "verdict", "why"},
      .notes = result.notes,
      .emulated = result.emulated};
  for (const auto& line : result.not_tested) {
    if (line != result.reason) summary.notes.push_back("Not tested: " + line + '.');
  }
  for (const FaultStatus& fault : result.faults) {
    summary.rows.push_back({fault.cell.title(), fault.signature, count_text(fault.broken),
                            count_text(fault.candidate),
                            fault.upper_bound ? percent_text(*fault.upper_bound) : "",
                            std::string(name_of(fault.verdict)), fault.reason});
  }
  return summary;
}

VerdictSummary verdict_summary_of(const Bisection& result) {
  const Symptom symptom = result.symptom.value_or(Symptom{});
  VerdictSummary summary{.verdict = std::string(name_of(result.verdict)),
                         .tone = result.verdict == Bisected::found ? "bad" : "inconclusive",
                         .reason = result.reason,
                         .headings = {"version", "is", "failed", symptom.metric.value_or("median"), "why"},
                         .notes = result.notes,
                         .emulated = result.emulated};
  if (result.symptom) summary.lines.push_back("Cell: " + symptom.cell.title());
  if (symptom.signature) summary.lines.push_back("Failure: " + *symptom.signature);
  if (symptom.metric && symptom.ratio)
    summary.lines.push_back(
        fmt::format("Bad over oldest, in {}: {}", *symptom.metric, figure(*symptom.ratio)));
  if (result.ratio && result.low && result.high) {
    summary.lines.push_back(fmt::format("First bad over last good: {} (90% interval {} to {})",
                                        figure(*result.ratio), figure(*result.low), figure(*result.high)));
  }
  for (const auto& [identity, mark, reason, count, value] : result.versions) {
    summary.rows.push_back(
        {identity.label(), std::string(name_of(mark)), count_text(count), figure_or_blank(value), reason});
  }
  return summary;
}

void add_verdict_rows(Document& out, const VerdictSummary& summary) {
  constexpr std::size_t widest = 48;
  if (std::ranges::all_of(summary.rows, [](const auto& row) { return row[0].size() <= widest; })) {
    Table table(summary.headings);
    for (const auto& row : summary.rows) table.add_strings(row);
    out.blank();
    out.table(table);
    return;
  }
  for (const auto& row : summary.rows) {
    out.paragraph(printable(row[0]));
    for (std::size_t i = 1; i < row.size(); ++i) {
      if (!row[i].empty()) out.line(fmt::format("  {:<18}{}", summary.headings[i], printable(row[i])));
    }
  }
}

Document verdict_document(Json result, const VerdictSummary& summary, const Run& run) {
  result["run"] = run.path.string();
  result["statement"] = encode(summary);
  Document out{.json = std::move(result)};
  add_failures(out, run);
  out.blank();
  for (const auto& line : summary.lines) out.line(line);
  if (!summary.rows.empty()) add_verdict_rows(out, summary);
  if (!summary.notes.empty()) out.blank();
  for (const auto& line : summary.notes) out.line(line);
  out.paragraph(fmt::format("{}: {}.", labelled(summary.verdict, summary.emulated), summary.reason));
  return out;
}

}  // namespace

Document document_of(const Verification& result, const Run& run) {
  return verdict_document(encode(result), verdict_summary_of(result), run);
}

Document document_of(const Bisection& result, const Run& run) {
  return verdict_document(encode(result), verdict_summary_of(result), run);
}

}  // namespace clrig
