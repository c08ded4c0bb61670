#include "harness/scenarios/service/job_environment.hpp"

#include <fmt/format.h>

#include "harness/drivers/job_context.hpp"

namespace clrig {

LoginDifference variable_unset(const std::string& variable) {
  return {variable, variable + " is unset", [=](JobEnvironment& job) { job.variables.erase(variable); }};
}

LoginDifference variable_set(const std::string& variable, const std::string& value) {
  return {variable, fmt::format("{} is {}", variable, value),
          [=](JobEnvironment& job) { job.variables[variable] = value; }};
}

std::vector<LoginDifference> variable_differences(const Environment& login, const Environment& job,
                                                  const Words& replaced) {
  std::vector<LoginDifference> all;
  for (const auto& variable : login) {
    if (!job.contains(variable.first)) all.push_back(variable_unset(variable.first));
  }
  for (const auto& [name, value] : job) {
    const auto before = login.find(name);
    if (before != login.end() && (contains(replaced, name) || before->second == value)) continue;
    all.push_back(variable_set(name, value));
    // A value is quoted only if it cannot hold a secret.
    if (!is_storable(name)) all.back().clause = name + " is set by the job";
  }
  return all;
}

std::vector<LoginDifference> fixed_differences(const std::string& environment) {
  if (environment == "no-home") return {variable_unset("HOME")};
  if (environment == "no-path") return {variable_unset("PATH")};
  // HTCondor sets these values for a job that has no GPU.
  if (environment == "no-gpu-assigned")
    return {variable_set("CUDA_VISIBLE_DEVICES", "10000"), variable_set("GPU_DEVICE_ORDINAL", "10000")};
  return {};
}

std::vector<std::string> environment_names() {
  return {"login",   "detached",   "scrubbed",        "no-home",       "readonly-home",
          "no-path", "other-user", "no-gpu-assigned", job_environment, windows_service};
}

}  // namespace clrig
