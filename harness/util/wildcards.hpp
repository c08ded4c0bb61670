// Shell patterns, which match alike on every system.
#pragma once

#include <string_view>

namespace clrig {

struct WildcardRules {
  // Whether only a slash in the pattern matches a slash.
  bool is_path = false;
  // For ASCII letters outside brackets.
  bool ignores_case = false;
};

// As fnmatch(3) does in the C locale: *, ?, [a-z], [!a], [[:digit:]], and a backslash to escape one.
bool matches_wildcards(std::string_view pattern, std::string_view text, WildcardRules rules = {});

}  // namespace clrig
