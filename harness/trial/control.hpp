// Telling what a scenario provokes from what goes wrong without it.
#pragma once

#include "harness/trial/trial_context.hpp"

namespace clrig {

// Takes one worker from start to end, on the trial's first device.
Worker& run_one_worker(TrialContext& context, WorkerOptions options = {});
// From now on its workers have empty kernel caches, which nothing outlives the trial to use.
void use_cold_caches(TrialContext& context, const std::string& name = "caches");

// An `unsupported` trial.
TrialResult unsupported_trial(const TrialConfig& config, const std::string& why);

// For a trial that failed before anything was done to it. `when` completes "It failed ...".
void attribute_to_ordinary_use(const std::string& when, TrialResult& failed);

// If the trial has failed, has a process do plain work, and says whether that fails too. `without` names what
// the scenario does: "a fork".
TrialResult checked_against_control(TrialResult result, const TrialConfig& config,
                                    const std::string& without);

// "crash (SIGBUS)".
std::string outcome_text(const Trial& failed);

}  // namespace clrig
