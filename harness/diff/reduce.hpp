// Shrinks a kernel's source with C-Vise.
#pragma once

#include "harness/diff/isolate.hpp"

namespace clrig::diff {

// Throws UsageError unless C-Vise is installed.
fs::path find_cvise();

// Replaces the finding's record with one whose source is shorter, and adds a note. A shorter source is kept
// only if Oclgrind finds nothing wrong with it and agrees with the good driver, and the suspect still has the
// fault.
void reduce_source(const DriverPair& pair, Oclgrind& oclgrind, Seconds budget, KernelFinding& finding);

}  // namespace clrig::diff
