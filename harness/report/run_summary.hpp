// What `clrig run` and the gate print when a run has ended.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// Prints the run's results, writes its report, and returns the exit status. The output ends with the verdict
// and the paths, so the reason why a run is incomplete goes to standard error before them.
Exit conclude_run(const Run& run, const Catalogue& catalogue, const CompareOptions& options,
                  bool with_report);

}  // namespace clrig
