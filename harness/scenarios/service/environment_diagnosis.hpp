// Finds out which of a job's differences from a login made it fail.
#pragma once

#include "harness/scenarios/service/scratch_home.hpp"
#include "harness/stats/delta_debug.hpp"

namespace clrig {

class EnvironmentDiagnosis {
 public:
  EnvironmentDiagnosis(const TrialConfig& config, JobEnvironment login,
                       std::vector<LoginDifference> differences)
      : config_(&config), login_(std::move(login)), differences_(std::move(differences)) {}

  [[nodiscard]] TrialResult try_job() const;

  // Adds a diagnosis to a job that failed, with the facts "effect", "cause", "folder" and "cured_by" as far
  // as it finds them.
  void explain(TrialResult& failed) const;

 private:
  [[nodiscard]] Changes all_changes() const;
  [[nodiscard]] JobEnvironment with(const Changes& changes) const;
  [[nodiscard]] ScratchHomeResult run_job(const JobEnvironment& job) const;
  [[nodiscard]] bool fails(const Changes& changes) const;
  [[nodiscard]] bool is_confirmed(const Changes& cause) const;
  void describe(const Changes& cause, const ScratchHomeResult& login, TrialResult& failed) const;
  void find_folder(const Changes& cause, const ScratchHomeResult& login, TrialResult& failed) const;
  void find_path_folders(const Changes& cause, const Words& lost, TrialResult& failed) const;
  // The fewest of `count` remedies with which a job that has the cause works. Empty if none helps.
  [[nodiscard]] Changes least_cure(const Changes& cause, std::size_t count,
                                   const std::function<void(JobEnvironment&, std::size_t)>& apply) const;
  void try_cures(TrialResult& failed) const;

  const TrialConfig* config_;
  JobEnvironment login_;
  std::vector<LoginDifference> differences_;
};

}  // namespace clrig
