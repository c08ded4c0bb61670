// Checks a draft plan, and expands its sweeps into cases.
#pragma once

#include <cstdint>

#include "harness/model/driver.hpp"
#include "harness/model/plan.hpp"
#include "harness/plan/draft.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// Checks a draft against the catalogue and the known drivers. With no drivers named, the plan gets all
// that have no planted fault. Throws UsageError, naming the place and the nearest right word.
Plan validate(const Draft& draft, const Catalogue& catalogue, const std::vector<Driver>& known);

std::optional<std::uint32_t> seed_of(const Draft& draft);
std::optional<double> hang_after_of(const Draft& draft);

}  // namespace clrig
