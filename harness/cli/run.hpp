// `clrig run`, in the parts that the gate uses too.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/cli/cluster.hpp"
#include "harness/runner/more_trials.hpp"

namespace clrig {

// NOLINTNEXTLINE(misc-multiple-inheritance): two sets of options, and no behaviour
struct RunCommand : RunOptions, ClusterOptions {};

// The words that follow "run". Throws UsageError.
RunCommand parse_run_command(Words words);

// Absent after a dry run. `has_baseline` says that it will be judged even if it has one driver.
std::optional<Run> make_run(const RunCommand& command, const Catalogue& catalogue,
                            const CompareOptions& options, const Judge& judge, bool has_baseline = false);

// Prints the run's results and writes its report. Throws if nothing failed and yet the run is incomplete.
Exit conclude(const Run& run, const Catalogue& catalogue, const CompareOptions& options, bool with_report);

}  // namespace clrig
