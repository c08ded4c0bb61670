// Known failures, which do not fail a gate. docs/compare.md describes the file.
#pragma once

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// Shell patterns, of which one must match. With none, anything does.
using Patterns = std::vector<std::string>;

struct Expectation {
  // "known.toml:3"
  std::string place;
  std::string reason;
  Patterns signature;
  Patterns version;
  Patterns driver;
  Patterns scenario;
  // Its id or model.
  Patterns device;
  std::map<std::string, Patterns> axes;
};

using Expectations = std::vector<Expectation>;

// Whether the axis takes the user's own names, in which letter case and zeros matter.
bool is_free_text(const std::string& axis);

// Null unless the trial failed in a way that is expected of its driver there.
const Expectation* expectation_for(const Trial& trial, const Expectations& expectations);

// Absent unless the cell has failures, and all of them are expected.
std::optional<std::string> reason_for_failures(const CellTrials& cell, const Expectations& expectations);

// A sentence for each expectation that covers trials which passed, and none that failed that way.
std::vector<std::string> unmet_expectations(const Run& run, const Expectations& expectations);

}  // namespace clrig
