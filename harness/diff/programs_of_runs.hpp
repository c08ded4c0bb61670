// Compares the kernels of the programs that a run has: to check those that check nothing, and for a bundle.
#pragma once

#include "harness/diff/diff.hpp"
#include "harness/results/writer.hpp"

namespace clrig::diff {

// For each program without a check that has passed under the baseline and a candidate, compares its kernels'
// results. Each fault, and what could not be decided, becomes an incident of the run. The caller has locked
// the devices.
void compare_unchecked_programs(RunWriter& writer, const DriverSet& drivers, const MessageCallback& on_note);

// Runs the program or trace that `failed` is about, and returns the files of the reproducers of its faults
// under that driver, by relative path. Throws if there is none, and says why.
std::map<std::string, std::string> reproducers_for(const Run& run, const Trial& failed,
                                                   const MessageCallback& on_note);

}  // namespace clrig::diff
