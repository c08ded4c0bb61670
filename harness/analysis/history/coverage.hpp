// Finds what the newest runs of a history did not test, and what has no earlier run to compare with.
#pragma once

#include "harness/analysis/history/history.hpp"

namespace clrig::history {

// Adds to `gaps`, `cannot_tell` and `notes`. The runs are oldest first.
void check_coverage(const std::vector<Series>& all, const std::vector<const RunSummary*>& runs,
                    History& history);

}  // namespace clrig::history
