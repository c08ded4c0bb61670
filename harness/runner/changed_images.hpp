// Detects that a run's image files have changed, which prevents resuming it.
#pragma once

#include "harness/model/run.hpp"

namespace clrig {

// The file or folder, if there is one, whose images are no longer those that the run's trials read.
std::optional<std::string> changed_images(const Run& run);

}  // namespace clrig
