// Follows a device whose model gets another name, as happens when its driver is upgraded.
#pragma once

#include "harness/analysis/history/timeline.hpp"

namespace clrig::history {

// An entry for each sample, oldest first, with the subject of its device's newest name.
Timeline entries_in(const std::vector<const RunSummary*>& runs);

}  // namespace clrig::history
