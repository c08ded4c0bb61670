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

  // Adds a diagnosis to a job that failed, with the facts "effect", "cause" and "folder" as far as it finds
  // them.
  void explain(TrialResult& failed) const;

 private:
  [[nodiscard]] JobEnvironment with(const Changes& changes) const;
  [[nodiscard]] ScratchHomeResult run_job(const JobEnvironment& job) const;
  [[nodiscard]] bool fails(const Changes& changes) const;
  [[nodiscard]] bool is_confirmed(const Changes& cause) const;
  void describe(const Changes& cause, const ScratchHomeResult& login, TrialResult& failed) const;
  void find_folder(const Changes& cause, const ScratchHomeResult& login, TrialResult& failed) const;
  void find_obstacle(const Changes& cause, TrialResult& failed) const;

  const TrialConfig* config_;
  JobEnvironment login_;
  std::vector<LoginDifference> differences_;
};

}  // namespace clrig
