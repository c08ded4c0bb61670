#pragma once

#include <span>

#include "harness/model/run.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// In Markdown: a row for each case, and a column for each driver and model of device in each run. What the
// specification promises and what programs rely on are two tables.
std::string compatibility_page(std::span<const Run> runs, const Catalogue& catalogue);

}  // namespace clrig
