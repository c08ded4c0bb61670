// Everything that clrig prints. Text from users and drivers cannot steer the terminal through these.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrig {

// A line of the command's result, on standard output. It may begin with blank lines. What follows any other
// line break is marked, so that a driver's text cannot pass for a line of clrig's.
void print_line(std::string_view line);
// The same about its progress, on standard error.
void note(std::string_view line);
// Several lines, in which the caller has made others' text printable().
void print_lines(std::string_view lines);
void note_block(std::string_view lines);
// "clrig: ...", on standard error.
void print_error(std::string_view message) noexcept;
// A whole document on standard output: JSON, or one whose text has been made printable().
void emit(std::string_view document);

// From now on, all of those write to that file too.
void copy_output_to(const std::string& path);

class Table {
 public:
  // A heading that begins with '>' is aligned to the right.
  explicit Table(std::vector<std::string> headings) : rows_{std::move(headings)} {}
  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  // Columns that are empty in every row are left out.
  void print() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace clrig
