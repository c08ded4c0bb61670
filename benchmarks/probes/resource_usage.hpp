// What this process holds of the host.
#pragma once

#include "harness/protocol/axes.hpp"

namespace clrig {

// Huge pages would make memory grow in steps of 2 MiB.
void disable_huge_pages();

// In bytes, "heap" that malloc has handed out and "resident" memory that is not a file's; and how many
// "mappings", "descriptors" and "threads". First it gives free pages back, or a leak could grow unseen in
// them.
Metrics own_resource_usage();

// Quick and rough.
double resident_bytes();

}  // namespace clrig
