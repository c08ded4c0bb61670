#include "harness/analysis/failures.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace clrig {

std::vector<FailureGroup> group_failures(const Run& run) {
  std::map<std::pair<std::string, bool>, std::vector<const Trial*>> by_signature;
  for (const Trial* trial : run.records()) {
    if (!trial->failure || trial->outcome == Outcome::unsupported) continue;
    by_signature[{trial->failure->signature, trial->emulated}].push_back(trial);
  }
  std::vector<FailureGroup> groups;
  groups.reserve(by_signature.size());
  for (const auto& [key, trials] : by_signature) {
    groups.push_back(
        {trials[0], trials[0]->failure.value_or(Failure{}), trials.size(), group_by_cell(trials)});
  }
  std::ranges::stable_sort(groups, std::greater{}, &FailureGroup::count);
  return groups;
}

}  // namespace clrig
