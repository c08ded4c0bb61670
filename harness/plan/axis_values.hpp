// Converts the values that a user gave for an axis to the axis's type, and checks them.
#pragma once

#include "harness/plan/draft.hpp"

namespace clrig {

// The values of a sweep as a cell holds them. Throws UsageError for one that the axis does not take.
std::vector<Value> checked_values(const Axis& axis, const Sweep& sweep);

}  // namespace clrig
