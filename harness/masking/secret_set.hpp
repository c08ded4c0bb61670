// A set of secret values, and the masking of text with it.
#pragma once

#include <set>

#include "harness/masking/detect.hpp"
#include "harness/os/environment.hpp"

namespace clrig::masking {

// Sorts the spans, and joins those that overlap.
Spans merged(Spans spans);

// The text from `start` on, with a mark in place of each of the spans, which have been merged.
std::string with_marks(Text text, const Spans& spans, std::size_t start = 0);

class SecretSet {
 public:
  // A value that could be any other word or number, such as "test" or 1234, is not kept. It is masked only
  // after its name.
  void add(Text secret);
  // Adds the values that have a secret's name, and the evident secrets in the others.
  void add_variables(const Environment& variables);
  void add_arguments(const std::vector<std::string>& arguments);

  // Finds the whole occurrences of the set's values.
  [[nodiscard]] Spans find_in(Text text) const;
  // The same, plus the evident secrets.
  [[nodiscard]] Spans find_in_variable(Text name, Text value) const;

  // Masks the set's values, even where one is cut short or broken across lines, and the evident secrets. The
  // text before `start` is searched too, and then left out.
  [[nodiscard]] std::string masked(Text text, std::size_t start = 0) const;
  [[nodiscard]] Environment masked(Environment variables) const;

 private:
  void add_form(std::string form);

  std::set<std::string> values_;
};

}  // namespace clrig::masking
