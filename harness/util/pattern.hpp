// The regular expressions with which users pick numbers out of a program's output.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace clrig {

// A Perl-style regular expression whose one group is around a number.
class Pattern {
 public:
  // Throws std::invalid_argument.
  explicit Pattern(const std::string& text);

  // The part of the line that the group took in the last match.
  [[nodiscard]] std::optional<std::string_view> find_in(std::string_view line) const;

 private:
  struct Compiled;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace clrig
