#include "harness/util/wildcards.hpp"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace clrig::wildcards_test {
namespace {

// Every way to put up to `most` of the pieces in a row.
std::vector<std::string> rows_of(const std::vector<std::string>& pieces, int most) {
  std::vector<std::string> rows{""};
  for (std::size_t done = 0; most > 0; --most) {
    for (const std::size_t end = rows.size(); done < end; ++done) {
      for (const std::string& piece : pieces) rows.push_back(rows[done] + piece);
    }
  }
  return rows;
}

TEST(Wildcards, MatchAsTheCLibrarysDo) {
  const auto texts = rows_of({"a", "B", "7", "/", "*", "]"}, 3);
  for (const auto& pattern :
       rows_of({"a", "/", "*", "?", "\\*", "[a-c]", "[!a]", "[]B]", "[[:digit:]-]"}, 3)) {
    for (const auto& text : texts) {
      for (const bool is_path : {false, true}) {
        ASSERT_EQ(matches_wildcards(pattern, text, {.is_path = is_path}),
                  ::fnmatch(pattern.c_str(), text.c_str(), is_path ? FNM_PATHNAME : 0) == 0)
            << pattern << " with " << text;
      }
    }
  }
}

TEST(Wildcards, AnOpenBracketIsALetter) {
  EXPECT_TRUE(matches_wildcards("a[b*", "a[bc"));
}

TEST(Wildcards, CanIgnoreCase) {
  EXPECT_TRUE(matches_wildcards("Crash*", "cRASH:x", {.ignores_case = true}));
  EXPECT_FALSE(matches_wildcards("Crash*", "cRASH:x"));
}

}  // namespace
}  // namespace clrig::wildcards_test
