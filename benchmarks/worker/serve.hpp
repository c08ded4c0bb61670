// The worker's main loop.
#pragma once

#include "harness/os/system.hpp"

namespace clrig {

// Carries out the harness's orders until Finish, and ends the process if one fails. It makes no OpenCL call
// until an order asks for one, since an early call hides faults that depend on what touches the driver first.
void serve(const fs::path& socket);

}  // namespace clrig
