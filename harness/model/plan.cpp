#include "harness/model/plan.hpp"

#include <fmt/format.h>

#include "harness/util/aliases.hpp"
#include "harness/util/text.hpp"

namespace clrig {

std::string title_of(const Case& what, const std::vector<std::string>& devices) {
  return fmt::format("{} {} on {}", what.scenario, to_text(what.axes), join(devices, "+"));
}

std::string case_id(const Case& what, const std::vector<std::string>& devices) {
  return stable_hash(title_of(what, devices));
}

std::string default_command_name(const std::vector<std::string>& program) {
  constexpr std::size_t longest_name = 60;
  std::string words = printable(quoted_words(program));
  if (words.size() <= longest_name) return words;
  return fmt::format("{}-{:.8}", printable(fs::path(program[0]).filename().string()), stable_hash(words));
}

}  // namespace clrig
