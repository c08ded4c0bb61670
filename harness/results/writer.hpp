// Creates, locks and writes a run folder.
#pragma once

#include <exception>

#include "harness/model/run.hpp"
#include "harness/os/system.hpp"

namespace clrig {

// Whether starting a run in the folder would overwrite anything.
bool holds_run(const fs::path& folder);

// Makes the caller the folder's one writer while the descriptor is open. Throws UsageError if it has another.
Descriptor lock_folder(const fs::path& folder);
// Creates and locks the folder for a new run. Throws UsageError if it already holds a run.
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

  // Reserves disk space for a trial's record. Call it before the trial. Throws if the disk is full.
  void reserve_room();

  void add_sitting(Sitting sitting);
  // For a run that chooses its cells as it goes.
  void add_cell(Cell cell);
  // Raises the number of trials that these cells are to get.
  void plan_trials(const std::vector<std::string>& cell_ids, int trials);
  // If the evidence cannot be written, the trial is recorded without it, and then this throws.
  void add_trial(TrialResult trial_result);
  // Adds an incident to the latest sitting in the same way. It goes into run.json, for which no
  // space is reserved.
  void add_incident(TrialResult trial_result);

  [[nodiscard]] const Run& run() const { return run_; }

 private:
  void open_journal();
  void write_manifest() const { store_manifest(run_.path, run_.manifest); }
  // Returns any error, to be thrown after the record is stored. Otherwise a full disk would lose
  // only failures.
  [[nodiscard]] std::exception_ptr store_evidence(TrialResult& trial_result, const std::string& name) const;

  Run run_;
  Descriptor lock_;
  Descriptor journal_;
  bool has_reserved_ = false;
};

}  // namespace clrig
