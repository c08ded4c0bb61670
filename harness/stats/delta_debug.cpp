#include "harness/stats/delta_debug.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace clrig {
namespace {

Changes both(const Changes& some, const Changes& others) {
  Changes all;
  std::ranges::merge(some, others, std::back_inserter(all));
  return all;
}

// `given` passes alone, and fails together with `suspects`. Returns the suspects that the failure needs.
Changes needed(const Changes& given, const Changes& suspects, const Experiment& fails) {
  if (suspects.size() == 1) return suspects;
  const auto middle = suspects.begin() + (std::ssize(suspects) / 2);
  const Changes front(suspects.begin(), middle);
  if (fails(both(given, front))) return needed(given, front, fails);
  Changes from_back = needed(both(given, front), {middle, suspects.end()}, fails);
  if (fails(both(given, from_back))) return from_back;
  return both(needed(both(given, from_back), front, fails), from_back);
}

}  // namespace

std::vector<Changes> find_causes(std::size_t count, const Experiment& fails, std::size_t most) {
  Changes left(count);
  std::iota(left.begin(), left.end(), 0);
  std::vector<Changes> causes;
  while (!left.empty() && causes.size() < most && (causes.empty() || fails(left))) {
    const Changes& cause = causes.emplace_back(needed({}, left, fails));
    std::erase_if(left, [&](std::size_t change) { return std::ranges::binary_search(cause, change); });
  }
  return causes;
}

}  // namespace clrig
