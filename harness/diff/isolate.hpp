// Narrows a finding down: to the smallest launch that has it, to the kernel or the driver, and to build
// options.
#pragma once

#include "harness/diff/comparison.hpp"
#include "harness/diff/oclgrind.hpp"

namespace clrig::diff {

// Whether the launch has the fault in a process of its own.
bool fails_alone(const DriverPair& pair, const KernelFinding& finding);

// Makes `launch` the finding's record if it has the fault by all the tests that the original had to pass.
bool adopt_if_faulty(const DriverPair& pair, const trace::TracedLaunch& launch, KernelFinding& finding);

// Looks for a launch with fewer work-groups that has the fault too.
void shrink_launch(const DriverPair& pair, KernelFinding& finding);

// Returns why the fault may not be the suspect driver's, if there is a reason. Otherwise adds a note.
// `oclgrind` is null if it is not installed.
std::optional<std::string> doubt_about_kernel(const DriverPair& pair, Oclgrind* oclgrind,
                                              KernelFinding& finding);

// Fills in `cured_by`.
void try_build_options(const DriverPair& pair, KernelFinding& finding);

}  // namespace clrig::diff
