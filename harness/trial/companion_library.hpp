// Telling the driver's faults from those of a library that shares its process: MPI or OpenGL.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

struct CompanionLibrary {
  // As in a sentence.
  std::string name;
  // The one that a worker is in while it calls the library.
  Phase phase;
  // Uses the library as the trial does, and makes no OpenCL call.
  std::function<void(TrialContext&)> run_alone;
};

// Plays a trial and records the libraries that it loads. If it fails where the companion library may be at
// fault, plays that alone with no driver visible. Should it fail there too, the trial is `unsupported`.
TrialResult run_trial_beside(const CompanionLibrary& companion, const TrialConfig& config,
                             const std::function<void(TrialContext&)>& body);

}  // namespace clrig
