// Lists, stores and deletes the runs of a baseline folder: FOLDER/NAME/KEY/RUN, with one KEY for each plan.
#pragma once

#include <vector>

#include "harness/gate/flags.hpp"
#include "harness/model/run.hpp"

namespace clrig::gate {

// The name of a plan's folder. It is the same for plans that have the same cases and choose the same devices,
// in any checkout.
std::string key_of(const Plan& plan);

// Whether a folder's name could be a key, or the id of a case.
bool is_key(const std::string& name);

struct StoredRun {
  fs::path path;
  // If so, the gate may delete it. Otherwise the user copied or linked it there.
  bool stored_by_gate = false;
  // The mode that it was stored in, if that was recorded.
  std::optional<BaselineMode> mode;
};

// The folders in one folder, by name. None if it is not there. Throws if it cannot be read.
std::vector<fs::path> folders_in(const fs::path& folder);
// The runs in one plan's folder, by name. Throws if it cannot be read.
std::vector<StoredRun> runs_in(const fs::path& plan_folder);

// Copies a run there, without its report. A job can be cancelled at any time, so a run is copied or deleted
// in a hidden folder, and appears or disappears by one rename.
void store_run(const fs::path& run, const fs::path& plan_folder, BaselineMode mode);
void delete_run(const StoredRun& run);

}  // namespace clrig::gate
