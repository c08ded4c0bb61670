// clrig-gate: makes a run, compares it with a baseline, and writes the results that a CI job publishes.
#pragma once

#include "harness/runner/more_trials.hpp"

namespace clrig::gate {

// The flags of `clrig run`, parsed by the caller.
struct ParsedRun {
  CompareOptions options;
  bool with_report = true;
  // Makes the run. `has_baseline` says that it will be compared even if it has one driver. A dry run gives
  // nothing.
  std::function<std::optional<Run>(const Catalogue&, const Judge&, bool has_baseline)> make;
};

// Takes the words that follow "run". Throws UsageError.
using RunParser = std::function<ParsedRun(const Words&)>;

struct GateResult {
  Exit status = Exit::ok;
  // A baseline was asked for, and no case had one.
  bool had_no_baseline = false;
  // The status is 3 for that reason alone.
  bool lacks_only_baseline = false;
  // The run is complete, and each of its trials is `unsupported`.
  bool is_unsupported = false;
};

// Throws only if it cannot write its results.
GateResult run_gate(const Words& words, const RunParser& parse_run);

}  // namespace clrig::gate
