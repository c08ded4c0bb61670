// Keeps a process from writing outside some folders. On a CPU driver a kernel is native code, and a trace's
// kernels may come from anyone.
#pragma once

#include "harness/util/aliases.hpp"

namespace clrig {

// From now on, the calling thread and all that it starts can change files only under those folders. Does
// nothing on a kernel without version 2 of Landlock, which came with Linux 5.19.
void limit_writes_to(const std::vector<fs::path>& folders);

}  // namespace clrig
