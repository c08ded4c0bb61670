// Makes a finding's reproducer, and tries it on both drivers.
#pragma once

#include "harness/diff/comparison.hpp"

namespace clrig::diff {

// Writes the reproducer into `folder`. It becomes the finding's only if it fails on the suspect and, where
// the good driver is here, passes on that. Otherwise a note says why there is none.
void make_reproducer(const DriverPair& pair, const fs::path& folder, bool fails_alone,
                     KernelFinding& finding);

}  // namespace clrig::diff
