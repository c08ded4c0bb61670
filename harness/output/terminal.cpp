#include "harness/output/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <functional>

#include "harness/masking/secrets.hpp"
#include "harness/os/posix.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::string with_breaks_marked(std::string_view line) {
  const std::size_t blank = std::min(line.find_first_not_of('\n'), line.size());
  std::string_view rest = line.substr(blank);
  while (rest.ends_with('\n')) rest.remove_suffix(1);
  return std::string(blank, '\n') + join(split(rest, '\n'), "\n    | ");
}

// JSON's writer passes DEL and the C1 controls, which some terminals obey.
std::string with_controls_escaped(std::string_view document) {
  std::string safe;
  safe.reserve(document.size());
  for (const char letter : document) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_c1 = byte >= 0x80 && byte < 0xa0 && safe.ends_with('\xc2');
    if (is_c1) safe.pop_back();
    if (is_c1 || byte == 0x7f) {
      safe += fmt::format("\\u{:04x}", byte);
    } else {
      safe += letter;
    }
  }
  return safe;
}

std::ofstream& copy_of_output() {
  static std::ofstream file;
  return file;
}

// Checked, so that output cut short by a full disk is not a success.
void write_out(std::string_view safe) {
  copy_of_output() << safe << std::flush;
  if (std::fwrite(safe.data(), 1, safe.size(), stdout) != safe.size() || std::fflush(stdout) != 0)
    throw_errno("cannot write to standard output");
}

}  // namespace

void emit(std::string_view document) {
  write_out(with_controls_escaped(document));
}

void print_lines(std::string_view lines) {
  write_out(printable(lines, "\n") + '\n');
}

void note_block(std::string_view lines) {
  const std::string safe = printable(lines, "\n") + '\n';
  copy_of_output() << safe << std::flush;
  std::fputs(safe.c_str(), stderr);
}

void copy_output_to(const std::string& path) {
  copy_of_output().open(path);
  if (!copy_of_output()) throw_errno("cannot write " + path);
}

void print_line(std::string_view line) {
  print_lines(with_breaks_marked(line));
}

void note(std::string_view line) {
  note_block(with_breaks_marked(line));
}

void print_error(std::string_view message) noexcept {
  // It may quote input that was refused before its secrets were masked.
  note("clrig: " + masking::masked(message));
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
  for (const auto& line : lines) print_line(line.substr(0, line.find_last_not_of(' ') + 1));
}

}  // namespace clrig
