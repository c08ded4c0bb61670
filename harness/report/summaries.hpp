// The parts of a run's summary: its cells, its failures and its scenarios' answers.
#pragma once

#include "harness/model/expectations.hpp"
#include "harness/output/document.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// Results that take more lines than this are shown in a shorter form.
inline constexpr std::size_t screen_lines = 50;

// Adds tables of medians, or if those are too long, one table of outcomes and the warnings. If the run has
// many hosts, devices of one model share a row.
void add_cells(Document& out, const Run& run, const Catalogue& catalogue);
// Adds every distinct failure. If there are many, each gets two lines.
void add_failures(Document& out, const Run& run, const Expectations& expectations = {});
// Adds the question, the answer and the next step of each scenario that declares a Conclusion.
void add_conclusions(Document& out, const Run& run, const Catalogue& catalogue);

// Adds each line with the label before it. After 100 lines, it adds only how many are left.
void add_some(Document& out, const Words& lines, const std::string& label = "");
// For a document that opens with its verdict: repeats it at the end if it may have scrolled out of view.
void repeat_verdict(Document& out, const std::string& verdict);

}  // namespace clrig
