// The gate's results folder, which a CI job publishes.
#pragma once

#include <string>
#include <vector>

#include "harness/os/system.hpp"
#include "harness/util/errors.hpp"

namespace clrig::gate {

// Holds flock(LOCK_EX) on an open file until it is closed, and says so if it must wait. Throws UsageError or
// Interrupted.
void wait_for_lock(const Descriptor& file, const fs::path& name);

// The two comparisons that a gate can make. Each has a .md, .xml and .json file of that name.
struct ResultFile {
  const char* name;
  const char* title;
};
inline constexpr ResultFile between_drivers{"drivers", "Between the plan's drivers"};
inline constexpr ResultFile against_baseline{"baseline", "Against the baseline"};

inline constexpr const char* summary_file = "summary.md";
inline constexpr const char* log_file = "run.log";
inline constexpr const char* no_baseline_file = "no-baseline";

// Waits for other gates that use the folder, and removes their results. It is this gate's while the
// descriptor is open. Throws UsageError for a folder that holds anything and is not marked as a gate's.
Descriptor claim_results(const fs::path& folder);

// Writes summary.md from the notices, the comparisons' Markdown files and the log.
void write_summary(const fs::path& folder, Exit status, const std::vector<std::string>& notices);

}  // namespace clrig::gate
