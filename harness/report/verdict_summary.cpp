#include "harness/report/verdict_summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/output/terminal.hpp"
#include "harness/report/summaries.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

void print_rows(const VerdictSummary& statement) {
  constexpr std::size_t widest = 48;
  if (std::ranges::all_of(statement.rows, [](const auto& row) { return row[0].size() <= widest; })) {
    Table table(statement.headings);
    for (const auto& row : statement.rows) table.add(row);
    print_line("");
    table.print();
    return;
  }
  for (const auto& row : statement.rows) {
    print_line('\n' + printable(row[0]));
    for (std::size_t i = 1; i < row.size(); ++i) {
      if (!row[i].empty()) print_line(fmt::format("  {:<18}{}", statement.headings[i], printable(row[i])));
    }
  }
}

}  // namespace

void print_verdict_summary(const VerdictSummary& statement) {
  print_line("");
  for (const auto& line : statement.lines) print_line(line);
  if (!statement.rows.empty()) print_rows(statement);
  if (!statement.notes.empty()) print_line("");
  for (const auto& line : statement.notes) print_line(line);
  print_line(fmt::format("\n{}: {}.", labelled(statement.verdict, statement.emulated), statement.reason));
}

}  // namespace clrig
