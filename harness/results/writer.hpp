#pragma once

#include <exception>

#include "harness/model/run.hpp"

namespace clrig {

// True if a run there would overwrite anything.
bool holds_run(const fs::path& folder);

// Makes the caller the folder's one writer while the descriptor is open. Throws UsageError if it has another.
Descriptor lock_folder(const fs::path& folder);
// The same for a new run, whose folder is made. Throws UsageError if it holds one.
Descriptor claim_folder(const fs::path& folder);

void store_manifest(const fs::path& folder, const Manifest& manifest);
std::string incident_id(std::size_t sitting, std::size_t number);

// The one writer of a run folder. Whatever it has been given is on the disk when the call returns.
class RunWriter {
 public:
  // Starts a run. Throws UsageError if the folder holds one.
  RunWriter(const fs::path& folder, Manifest manifest);
  // Reopens a run. Throws UsageError if it has another writer.
  explicit RunWriter(const fs::path& folder);
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;
  ~RunWriter();

  // Call before a trial, so that one which has run can be recorded. Throws if the disk has no room for that.
  void reserve_room();

  void add_sitting(Sitting sitting);
  // Raises the number of trials that these cells are to get.
  void plan_trials(const std::vector<std::string>& cell_ids, int trials);
  // If its evidence cannot be written, it is recorded without, and then this throws.
  void add_trial(TrialResult trial_result);
  // The same, to the latest sitting. It goes into the manifest, for which no room is reserved.
  void add_incident(TrialResult trial_result);

  [[nodiscard]] const Run& run() const { return run_; }

 private:
  void open_journal();
  void write_manifest() const;
  // Returns an error, to be thrown once the record is stored. Or a full disk would lose just the failures.
  [[nodiscard]] std::exception_ptr store_evidence(TrialResult& trial_result, const std::string& name) const;

  Run run_;
  Descriptor lock_;
  Descriptor journal_;
  bool has_reserved_ = false;
};

}  // namespace clrig
