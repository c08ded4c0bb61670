#include "harness/runner/trial_text.hpp"

#include <fmt/format.h>

#include "harness/util/words.hpp"

namespace clrig {

std::string labelled(const std::string& driver, bool emulated) {
  return emulated ? driver + " (emulated)" : driver;
}

std::string describe_failure(Outcome outcome, const Failure& failure) {
  const std::string message = split(failure.message, '\n')[0];
  if (!is_failure(outcome)) return fmt::format("{}: {}", name_of(outcome), message);
  return fmt::format("{} in phase {}: {}", name_of(outcome), name_of(failure.phase), message);
}

}  // namespace clrig
