// Measures this process's use of the host's memory, descriptors and threads.
#pragma once

#include "harness/protocol/axes.hpp"

namespace clrig {

// Huge pages would make memory grow in steps of 2 MiB.
void disable_huge_pages();

// Returns the bytes of "heap" that malloc has handed out and of "resident" memory that no file backs, and the
// counts of "mappings", "descriptors" and "threads". First it returns free pages to the kernel, or a leak
// could grow unseen in them.
Metrics own_resource_usage();

// A quick, rough measure of resident memory.
double resident_bytes();

}  // namespace clrig
