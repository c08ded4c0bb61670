// The result of `clrig fleet`, for a terminal and as JSON.
#pragma once

#include "harness/analysis/fleet/fleet.hpp"
#include "harness/output/document.hpp"

namespace clrig::fleet {

Document document_of(const FleetReport& view);

}  // namespace clrig::fleet
