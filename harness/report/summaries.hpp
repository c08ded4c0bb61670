// The parts of a run's summary: its cells, its failures and its scenarios' answers. Each has its own file.
#pragma once

#include "harness/model/expectations.hpp"
#include "harness/output/document.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// Adds tables of medians, or if those are too long, one table of outcomes and the warnings. If the run has
// many hosts, devices of one model share a row.
void add_cells(Document& out, const Run& run, const Catalogue& catalogue);
// Adds every distinct failure. If there are many, each gets two lines.
void add_failures(Document& out, const Run& run, const Expectations& expectations = {});
// Adds the question, the answer and the next step of each scenario that declares a Conclusion.
void add_conclusions(Document& out, const Run& run, const Catalogue& catalogue);

}  // namespace clrig
