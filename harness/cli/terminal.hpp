// Everything that clrig prints. Text from users and drivers cannot steer the terminal through these.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrig {

// A line of the command's result, on standard output.
void say(std::string_view line);
// A line about its progress, on standard error.
void note(std::string_view line);
// "clrig: ...", on standard error.
void complain(std::string_view message) noexcept;
// A whole document that is already safe, such as JSON, on standard output.
void emit(std::string_view document);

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
