// Decides which stored runs a new run is compared with, and which are kept once it has been added.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/gate/stored_runs.hpp"

namespace clrig::gate {

// A cell's baseline is every stored run under the gate's name that has the cell, under any plan, since the
// cell was last accepted.
class Baseline {
 public:
  // Reads the baseline of a run with that manifest. Throws if a folder cannot be listed.
  Baseline(const Flags& flags, const Manifest& manifest);

  [[nodiscard]] bool is_empty() const { return runs_.empty() && !read_error_; }
  // The titles of the run's cases that no stored run has.
  [[nodiscard]] const std::vector<std::string>& new_cases() const { return new_cases_; }
  // There are new cases, and the newest stored run has a case that this run lacks: one may have been edited.
  [[nodiscard]] bool has_replaced_case() const { return has_replaced_case_; }
  // Why a run that may be part of it could not be read.
  [[nodiscard]] const std::optional<std::string>& read_error() const { return read_error_; }

  // Compares the run with the baseline. Throws UsageError if read_error() has a value.
  [[nodiscard]] Analysis judge(const Run& run, CompareOptions options) const;

  struct Kept {
    std::size_t runs = 0;
    // The runs that the gate does not delete: the user's own, and any that it could not read.
    std::vector<fs::path> users;
    std::vector<fs::path> unreadable;
  };
  // Stores the run, and deletes those of its plan that are no longer needed. `analysis` is what judge() gave,
  // unless the baseline is empty or the run is accepted.
  [[nodiscard]] Kept add(const Run& run, const std::optional<Analysis>& analysis) const;

 private:
  struct BaselineRun {
    StoredRun stored;
    // Absent if it could not be read, and then `error` says why.
    std::optional<Run> run;
    std::string error;
    // When it was made, in the format of the names of stored runs.
    std::string time;
    // It was accepted, or it is the first of a baseline that was begun from nothing.
    bool is_start = false;

    [[nodiscard]] fs::path plan_folder() const { return stored.path.parent_path(); }
  };

  void read(const fs::path& plan_folder);
  [[nodiscard]] bool is_replaced(const BaselineRun& entry) const;
  [[nodiscard]] bool is_replaced(const BaselineRun& entry, const Cell& cell) const;
  void take_from_other_plan(const BaselineRun& entry, const Manifest& manifest);
  void list_new_cases(const Manifest& manifest);

  BaselineMode mode_;
  std::size_t keep_;
  fs::path plan_folder_;
  // Oldest first.
  std::vector<BaselineRun> entries_;
  // The runs that count as the baseline, each with only the cells that count.
  std::vector<Run> runs_;
  std::vector<std::string> new_cases_;
  bool has_replaced_case_ = false;
  std::optional<std::string> read_error_;
};

}  // namespace clrig::gate
