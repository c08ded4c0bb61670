// Telling the driver's faults from those of a library that shares its process: MPI or OpenGL.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

struct Cohabitant {
  // As in a sentence.
  std::string name;
  // The one that a worker is in while it calls the library.
  Phase phase;
  // Uses the library as the trial does, and makes no OpenCL call.
  std::function<void(Stage&)> play_alone;
};

// Plays a trial and records the libraries that it loads. If it fails where the cohabitant may be at fault,
// plays that alone with no driver visible. Should it fail there too, the trial is `unsupported`.
Recording perform_beside(const Cohabitant& cohabitant, const Setting& setting,
                         const std::function<void(Stage&)>& play);

}  // namespace clrig
