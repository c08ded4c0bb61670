// `clrig replay`: works out what a bundle would run, gets the user's consent, and runs it.
#pragma once

#include "harness/bundle/file.hpp"
#include "harness/bundle/retry.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/bundle/trust.hpp"
#include "harness/runner/callbacks.hpp"

namespace clrig::bundle {

struct ReplayOptions {
  std::string file;
  std::optional<std::string> driver;
  std::optional<std::string> beside;
  std::optional<std::string> device;
  std::optional<std::string> trials;
  std::optional<std::string> out;
  bool trust = false;
};

struct ReplayPlan {
  OpenedBundle opened;
  // It has no plan yet, and is not on the disk.
  Run run;
  ReplayDriver replay_driver;
  std::size_t tries = 0;
  // What the replay would use only with the user's consent, and what of the bundle it would not use.
  ConsentItems consent_items;
  std::vector<std::string> left_out;
};

struct ReplayResult {
  ReplayVerdict verdict = ReplayVerdict::could_not_run;
  std::string reason;
  ReplayCounts counts;
  Driver driver;
  // Absent if nothing could be started.
  std::optional<Run> run;
  std::vector<ReplayDifference> differences;
};

// Shows the items to the user, and returns whether the user allows them.
using AskConsent = std::function<bool(const ConsentItems&)>;

// Runs nothing that the bundle names. Throws UsageError.
ReplayPlan plan_replay(const ReplayOptions& options, const Catalogue& catalogue);

// Throws UsageError, before running anything, if no driver fits or the user does not consent.
ReplayResult replay(const ReplayOptions& options, const ReplayPlan& replay_plan, const Catalogue& catalogue,
                    const AskConsent& ask, const RunCallbacks& callbacks);

}  // namespace clrig::bundle
