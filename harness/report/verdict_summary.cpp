#include "harness/report/verdict_summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/summaries.hpp"
#include "harness/output/terminal.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

void print_rows(const Statement& statement) {
  constexpr std::size_t widest = 48;
  if (std::ranges::all_of(statement.rows, [](const auto& row) { return row[0].size() <= widest; })) {
    Table table(statement.headings);
    for (const auto& row : statement.rows) table.add(row);
    say("");
    table.print();
    return;
  }
  for (const auto& row : statement.rows) {
    say('\n' + printable(row[0]));
    for (std::size_t i = 1; i < row.size(); ++i) {
      if (!row[i].empty()) say(fmt::format("  {:<18}{}", statement.headings[i], printable(row[i])));
    }
  }
}

}  // namespace

void print_statement(const Statement& statement) {
  say("");
  for (const auto& line : statement.lines) say(line);
  if (!statement.rows.empty()) print_rows(statement);
  if (!statement.notes.empty()) say("");
  for (const auto& line : statement.notes) say(line);
  say(fmt::format("\n{}: {}.", labelled(statement.verdict, statement.emulated), statement.reason));
}

}  // namespace clrig
