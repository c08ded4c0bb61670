// The page of `clrig compatibility`: what works on which driver.
#pragma once

#include <span>

#include "harness/model/run.hpp"
#include "harness/output/document.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// It has a row for each case, and a column for each driver and device model in each run. What the
// specification promises and what programs rely on are in separate tables.
Document compatibility_page(std::span<const Run> runs, const Catalogue& catalogue);

}  // namespace clrig
