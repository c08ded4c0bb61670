#include "harness/scenarios/service/environment_diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harness/drivers/discovery.hpp"
#include "harness/os/users.hpp"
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

std::vector<fs::path> gpu_nodes() {
  std::vector<fs::path> nodes{"/dev/kfd"};
  std::error_code ignored;
  for (const char* folder : {"/dev", "/dev/dri"}) {
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
      const std::string name = entry.path().filename();
      if (entry.is_character_file(ignored) && (name.starts_with("nvidia") || name.starts_with("renderD")))
        nodes.push_back(entry.path());
    }
  }
  std::ranges::sort(nodes);
  return nodes;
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

TrialResult EnvironmentDiagnosis::try_job() const {
  Changes all(differences_.size());
  std::iota(all.begin(), all.end(), 0);
  return run_job(with(all)).result;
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
  find_obstacle(cause, failed);
}

// Finds which of the folders that the driver creates at a login must be writable.
void EnvironmentDiagnosis::find_folder(const Changes& cause, const ScratchHomeResult& login,
                                       TrialResult& failed) const {
  const auto works_with = [&](const Changes& some) {
    JobEnvironment job = with(cause);
    for (const std::size_t index : some) job.writable_folders.push_back(login.folders_made[index]);
    return run_job(job).result.trial.outcome == Outcome::pass;
  };
  for (const Changes& cure : find_causes(login.folders_made.size(), works_with, 1)) {
    if (!works_with(cure)) continue;
    const auto folders =
        map_to_vector(cure, [&](std::size_t index) { return ("~" / login.folders_made[index]).string(); });
    add_diagnosis(fmt::format("It works if only {} can be written.", join(folders, " and ")), failed);
    add_fact("folder", join(folders), failed);
  }
}

// Finds the driver's files and device nodes that the login's user may open and the job's may not.
void EnvironmentDiagnosis::find_obstacle(const Changes& cause, TrialResult& failed) const {
  const auto before = login_.spawn_options.user;
  const auto after = with(cause).spawn_options.user;
  if (!before || !after) return;
  auto wanted = gpu_nodes();
  if (const Driver& driver = config_->driver.driver; is_offered_by_variables(driver))
    wanted.insert(wanted.begin(), driver.path);
  wanted.insert(wanted.begin(), config_->driver.pin.library);
  std::vector<std::string> closed;
  for (const auto& path : wanted) {
    const auto obstacle = obstacle_for(*after, path);
    if (obstacle && !obstacle_for(*before, path)) add_once(closed, *obstacle);
  }
  if (closed.empty()) return;
  add_diagnosis(fmt::format("That user has no permission for {}.", join(closed)), failed);
  add_fact("folder", join(closed), failed);
}

}  // namespace clrig
