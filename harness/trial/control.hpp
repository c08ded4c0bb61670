// Control trials, which tell a failure that the scenario provoked from one that happens without it.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// Starts one worker on the trial's first device, and waits until it has done its checked work and exited.
Worker& run_one_worker(TrialContext& context, WorkerOptions options = {});
// Gives the workers that start after this empty kernel caches, which are deleted when the trial ends.
void use_cold_caches(TrialContext& context, const std::string& name = "caches");

// Returns an `unsupported` trial with that reason, without starting a worker.
TrialResult unsupported_trial(const TrialConfig& config, const std::string& why);

// Records that a trial failed before the scenario had done anything unusual. `when` completes "It failed
// ...".
void attribute_to_ordinary_use(const TrialConfig& config, const std::string& when, TrialResult& failed);

// If the trial has failed, runs one process of plain work as a control, and adds its outcome to the
// diagnosis. `without` names what the control leaves out: "a fork".
TrialResult checked_against_control(TrialResult result, const TrialConfig& config,
                                    const std::string& without);

// The outcome of a failed trial with its signal or error code: "crash (SIGBUS)".
std::string outcome_text(const Trial& failed);

}  // namespace clrig
