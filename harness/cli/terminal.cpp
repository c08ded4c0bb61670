#include "harness/cli/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <functional>

#include "harness/protocol/posix.hpp"
#include "harness/support/text.hpp"

namespace clrig {

void emit(std::string_view document) {
  // Checked, so that output cut short by a full disk is not a success.
  if (std::fwrite(document.data(), 1, document.size(), stdout) != document.size() ||
      std::fflush(stdout) != 0) {
    throw_errno("cannot write to standard output");
  }
}

void say(std::string_view line) {
  emit(printable(line, "\n") + '\n');
}

void note(std::string_view line) {
  std::fputs((printable(line, "\n") + '\n').c_str(), stderr);
}

void complain(std::string_view message) noexcept {
  note("clrig: " + std::string(message));
}

void Table::print() const {
  std::vector<std::string> lines(rows_.size());
  for (std::size_t column = 0; column < rows_[0].size(); ++column) {
    std::vector<std::string> cells;
    cells.reserve(rows_.size());
    for (const auto& row : rows_) cells.push_back(printable(row.at(column)));
    if (std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&std::string::empty))) continue;
    const bool right = cells[0].starts_with('>');
    if (right) cells[0].erase(0, 1);
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t row = 0; row < cells.size(); ++row) {
      lines[row] +=
          right ? fmt::format("  {:>{}}", cells[row], width) : fmt::format("  {:<{}}", cells[row], width);
    }
  }
  for (const auto& line : lines) say(line.substr(0, line.find_last_not_of(' ') + 1));
}

}  // namespace clrig
