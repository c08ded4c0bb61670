// The parts of a run's summary: tables of its cells, and its failures.
#pragma once

#include "harness/model/expectations.hpp"
#include "harness/output/document.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// If the run has many hosts, devices of one model share a row.
void add_cells(Document& out, const Run& run, const Catalogue& catalogue);
void add_failures(Document& out, const Run& run, const Expectations& expectations = {});

// Adds each line with the label before it. After 100 lines, it adds only how many are left.
void add_some(Document& out, const Words& lines, const std::string& label = "");

}  // namespace clrig
