// Describes a login's environment, and how that of a job under a batch or init system differs from it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/os/environment.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {

struct JobEnvironment {
  // HOME and TMPDIR, if they are here, will name scratch folders.
  Environment variables;
  // With no folder, the process starts in its home.
  SpawnOptions spawn_options;
  bool home_is_writable = true;
  // Folders that stay writable in a read-only home, relative to it.
  std::vector<fs::path> writable_folders;
};

// One way in which a job differs from a login.
struct LoginDifference {
  // The variable, or a word for what else it is about: "CUDA_VISIBLE_DEVICES", "home", "group video".
  std::string name;
  // The difference in words: "PATH is unset".
  std::string clause;
  std::function<void(JobEnvironment&)> apply;
};

inline constexpr const char* home_difference = "home";

// The values of the `environment` axis. The first is "login".
std::vector<std::string> environment_names();

// The value of that axis that needs clrig to run in a scheduler's job.
inline constexpr const char* job_environment = "job";

// A login with those variables and the driver's default kernel cache. `user` is absent if clrig is not root.
JobEnvironment login_as(const std::optional<User>& user, Environment variables);

std::vector<LoginDifference> differences_of(const std::string& environment, const JobEnvironment& login);

}  // namespace clrig
