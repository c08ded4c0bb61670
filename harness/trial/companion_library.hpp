// Tells the driver's faults from those of another library in the same process: MPI or OpenGL.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

struct CompanionLibrary {
  // The library's name, for messages.
  std::string name;
  // The phase that a worker is in while it calls the library.
  Phase phase;
  // Uses the library as the trial does, and makes no OpenCL call.
  std::function<void(TrialContext&)> run_alone;
};

// Runs a trial and records the libraries that it loads. If the trial fails where the companion library may be
// at fault, runs that library alone, with no driver visible. If it fails then too, the trial is
// `unsupported`.
TrialResult run_trial_beside(const CompanionLibrary& companion, const TrialConfig& config,
                             const std::function<void(TrialContext&)>& body);

}  // namespace clrig
