// What a run would do.
#pragma once

#include "harness/model/run.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

void print_plan(const Run& run);
// One entry for each case on a set of devices, with the drivers that have it.
void print_plan_as_json(const Run& run, const Catalogue& catalogue);

}  // namespace clrig
