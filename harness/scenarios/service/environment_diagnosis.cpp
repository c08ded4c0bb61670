#include "harness/scenarios/service/environment_diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harness/trial/evidence.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

constexpr std::size_t most_causes = 3;
// With the trial itself and the first login, this blames the environment for a random fault in under one
// trial in 250.
constexpr int confirmations = 3;

bool has_vanished(const Trial& trial) {
  const Failure failure = trial.failure.value_or(Failure{});
  const bool listing = failure.phase == Phase::platform || failure.phase == Phase::device;
  const bool absent =
      failure.code_name == "CL_DEVICE_NOT_FOUND" || failure.code_name == "CL_PLATFORM_NOT_FOUND_KHR";
  return listing && (absent || trial.outcome == Outcome::fallback);
}

void add_fact(const char* name, const std::string& value, TrialResult& result) {
  std::string& fact = result.trial.facts[name];
  fact += fact.empty() ? value : ", " + value;
}

}  // namespace

JobEnvironment EnvironmentDiagnosis::with(const Changes& changes) const {
  JobEnvironment job = login_;
  for (const std::size_t change : changes) differences_[change].apply(job);
  return job;
}

ScratchHomeResult EnvironmentDiagnosis::run_job(const JobEnvironment& job) const {
  const bool warm = text_at(config_->axes, "cache") == "warm";
  return run_in_scratch_home(*config_, job, warm ? std::optional(login_) : std::nullopt);
}

Changes EnvironmentDiagnosis::all_changes() const {
  Changes all(differences_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

TrialResult EnvironmentDiagnosis::try_job() const {
  return run_job(with(all_changes())).result;
}

bool EnvironmentDiagnosis::fails(const Changes& changes) const {
  return is_failure(run_job(with(changes)).result.trial.outcome);
}

bool EnvironmentDiagnosis::is_confirmed(const Changes& cause) const {
  for (int i = 0; i < confirmations; ++i) {
    if (!fails(cause) || run_job(login_).result.trial.outcome != Outcome::pass) return false;
  }
  return true;
}

void EnvironmentDiagnosis::explain(TrialResult& failed) const {
  const bool vanished = has_vanished(failed.trial);
  failed.trial.facts["effect"] = vanished ? "vanished" : "failed";
  if (differences_.empty()) return;
  const ScratchHomeResult login = run_job(login_);
  if (const auto& failure = login.result.trial.failure) {
    add_diagnosis(fmt::format("A login environment does not work either ({}), so this environment is not "
                              "shown to be the cause.",
                              split(failure->message, '\n')[0]),
                  failed);
    return;
  }
  auto causes =
      find_causes(differences_.size(), [&](const Changes& changes) { return fails(changes); }, most_causes);
  std::erase_if(causes, [&](const Changes& cause) { return !is_confirmed(cause); });
  if (causes.empty()) {
    add_diagnosis("The failure is intermittent, so this environment could not be shown to cause it.", failed);
    return;
  }
  add_diagnosis(fmt::format("The device works at a login, and {} in this environment.",
                            vanished ? "vanishes" : "fails"),
                failed);
  for (const Changes& cause : causes) describe(cause, login, failed);
  try_cures(failed);
}

void EnvironmentDiagnosis::describe(const Changes& cause, const ScratchHomeResult& login,
                                    TrialResult& failed) const {
  std::vector<std::string> names;
  std::vector<std::string> clauses;
  for (const std::size_t change : cause) {
    names.push_back(differences_[change].name);
    clauses.push_back(differences_[change].clause);
  }
  const bool another = failed.trial.facts.contains("cause");
  add_diagnosis(fmt::format("{}: {}.", another ? "Another cause" : "Cause", join(clauses, " and ")), failed);
  add_fact("cause", join(names, " and "), failed);
  if (contains(names, home_difference)) find_folder(cause, login, failed);
  for (const std::size_t change : cause) find_path_folders(cause, differences_[change].lost_folders, failed);
  if (const auto closed = paths_closed_to(with(cause), login_, *config_); !closed.empty()) {
    add_diagnosis(fmt::format("That user has no permission for {}.", join(closed)), failed);
    add_fact("folder", join(closed), failed);
  }
}

// Finds which of the folders that the driver creates at a login must be writable.
void EnvironmentDiagnosis::find_folder(const Changes& cause, const ScratchHomeResult& login,
                                       TrialResult& failed) const {
  const auto make_writable = [&](JobEnvironment& job, std::size_t index) {
    job.writable_folders.push_back(login.folders_made[index]);
  };
  const auto folders =
      map_to_vector(least_cure(cause, login.folders_made.size(), make_writable),
                    [&](std::size_t index) { return ("~" / login.folders_made[index]).string(); });
  if (folders.empty()) return;
  add_diagnosis(fmt::format("It works if only {} can be written.", join(folders, " and ")), failed);
  add_fact("folder", join(folders), failed);
}

void EnvironmentDiagnosis::find_path_folders(const Changes& cause, const Words& lost,
                                             TrialResult& failed) const {
  const auto add_to_path = [&](JobEnvironment& job, std::size_t index) {
    job.variables["PATH"] += list_separator + lost[index];
  };
  const auto folders = map_to_vector(least_cure(cause, lost.size(), add_to_path),
                                     [&](std::size_t index) { return lost[index]; });
  if (folders.empty()) return;
  add_diagnosis(fmt::format("It works once PATH also has {}.", join(folders, " and ")), failed);
  add_fact("folder", join(folders), failed);
}

Changes EnvironmentDiagnosis::least_cure(
    const Changes& cause, std::size_t count,
    const std::function<void(JobEnvironment&, std::size_t)>& apply) const {
  const auto works_with = [&](const Changes& some) {
    JobEnvironment job = with(cause);
    for (const std::size_t index : some) apply(job, index);
    return run_job(job).result.trial.outcome == Outcome::pass;
  };
  const auto cures = count > 0 ? find_causes(count, works_with, 1) : std::vector<Changes>{};
  return !cures.empty() && works_with(cures[0]) ? cures[0] : Changes{};
}

void EnvironmentDiagnosis::try_cures(TrialResult& failed) const {
  for (std::size_t undone = 0; undone < differences_.size(); ++undone) {
    const LoginDifference& difference = differences_[undone];
    if (difference.cure.empty()) continue;
    Changes others = all_changes();
    std::erase(others, undone);
    const Outcome outcome = run_job(with(others)).result.trial.outcome;
    const char* effect = is_failure(outcome) ? "does not cure it" : "could not be tried";
    add_diagnosis(fmt::format("{} {}.", difference.cure, outcome == Outcome::pass ? "cures it" : effect),
                  failed);
    if (outcome == Outcome::pass) add_fact("cured_by", difference.name, failed);
  }
}

}  // namespace clrig
