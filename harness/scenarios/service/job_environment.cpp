#include "harness/scenarios/service/job_environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/drivers/job_context.hpp"
#include "harness/drivers/pinning.hpp"
#include "harness/os/users.hpp"

namespace clrig {
namespace {

using Differences = std::vector<LoginDifference>;

// Prefixes of the variables that only a login session has.
constexpr std::array session_variables{"DBUS_SESSION_", "DISPLAY",      "SSH_",         "TERM",    "WAYLAND_",
                                       "XAUTHORITY",    "XDG_RUNTIME_", "XDG_SESSION_", "XDG_SEAT"};

LoginDifference unset(const std::string& variable) {
  return {variable, variable + " is unset", [=](JobEnvironment& job) { job.variables.erase(variable); }};
}

LoginDifference set(const std::string& variable, const std::string& value) {
  return {variable, fmt::format("{} is {}", variable, value),
          [=](JobEnvironment& job) { job.variables[variable] = value; }};
}

void name_user(const User& user, Environment& variables) {
  for (const char* variable : {"USER", "LOGNAME"}) {
    if (variables.contains(variable)) variables[variable] = user_name(user.id);
  }
}

Differences detached(const JobEnvironment& login) {
  Differences all{
      {"terminal", "there is no terminal", [](JobEnvironment& job) { job.spawn_options.terminal = false; }},
      {"folder", "the working folder is /", [](JobEnvironment& job) { job.spawn_options.folder = "/"; }}};
  for (const auto& variable : login.variables) {
    if (starts_with_any(variable.first, session_variables)) all.push_back(unset(variable.first));
  }
  return all;
}

Differences scrubbed(const JobEnvironment& login) {
  return map_to_vector(login.variables, [](const auto& variable) { return unset(variable.first); });
}

Differences read_only_home(const JobEnvironment& /*login*/) {
  return {{home_difference, "the home folder is read-only",
           [](JobEnvironment& job) { job.home_is_writable = false; }}};
}

Differences other_user(const JobEnvironment& login) {
  const User was = login.spawn_options.user.value_or(User{});
  const User other = unregistered_user();
  const auto change = [was](const auto& edit) {
    return [=](JobEnvironment& job) {
      User user = job.spawn_options.user.value_or(was);
      edit(user);
      name_user(user, job.variables);
      job.spawn_options.user = user;
    };
  };
  Differences all{
      {"user",
       fmt::format("it runs as user {}, who has no account, and not as {}", other.id, user_name(was.id)),
       change([=](User& user) { user = {other.id, other.group, user.other_groups}; })}};
  for (const unsigned group : was.other_groups) {
    all.push_back({"group " + group_name(group), "it is not in the group " + group_name(group),
                   change([=](User& user) { std::erase(user.other_groups, group); })});
  }
  return all;
}

// HTCondor sets these values for a job that has no GPU.
Differences no_gpu_assigned(const JobEnvironment& /*login*/) {
  return {set("CUDA_VISIBLE_DEVICES", "10000"), set("GPU_DEVICE_ORDINAL", "10000")};
}

// Removes the variables that name folders outside the scratch home.
Environment without_places(Environment variables) {
  forget_caches(variables);
  for (const char* variable : {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "PWD", "OLDPWD"})
    variables.erase(variable);
  return variables;
}

// The differences of the real job that clrig runs in. A value is quoted only if it cannot hold a secret.
Differences real_job(const JobEnvironment& login) {
  const Environment given = without_places(this_job().value_or(JobContext{}).variables);
  Differences all{detached(login).front()};
  for (const auto& variable : login.variables) {
    if (!given.contains(variable.first)) all.push_back(unset(variable.first));
  }
  for (const auto& [name, value] : given) {
    const auto before = login.variables.find(name);
    // These are set for the scratch home and its user.
    const bool replaced = name == "HOME" || name == "TMPDIR" || name == "USER" || name == "LOGNAME";
    if (before != login.variables.end() && (replaced || before->second == value)) continue;
    all.push_back(set(name, value));
    if (!is_storable(name)) all.back().clause = name + " is set by the job";
  }
  if (const auto home = given.find("HOME"); home != given.end() && !can_access(home->second, Access::write))
    all.push_back(read_only_home(login).front());
  return all;
}

struct Kind {
  const char* name;
  Differences (*differences)(const JobEnvironment& login);
};

constexpr std::array kinds{
    Kind{"login", [](const JobEnvironment&) { return Differences{}; }},
    Kind{"detached", detached},
    Kind{"scrubbed", scrubbed},
    Kind{"no-home", [](const JobEnvironment&) { return Differences{unset("HOME")}; }},
    Kind{"readonly-home", read_only_home},
    Kind{"no-path", [](const JobEnvironment&) { return Differences{unset("PATH")}; }},
    Kind{"other-user", other_user},
    Kind{"no-gpu-assigned", no_gpu_assigned},
    Kind{job_environment, real_job},
};

}  // namespace

std::vector<std::string> environment_names() {
  return names_in(kinds);
}

JobEnvironment login_as(const std::optional<User>& user, Environment variables) {
  JobEnvironment login{without_places(std::move(variables)), {.user = user, .terminal = true}};
  // clrig may itself have been started without them.
  login.variables.merge(Environment{{"HOME", ""}, {"PATH", "/usr/local/bin:/usr/bin:/bin"}});
  if (user) name_user(*user, login.variables);
  return login;
}

std::vector<LoginDifference> differences_of(const std::string& environment, const JobEnvironment& login) {
  return std::ranges::find(kinds, environment, &Kind::name)->differences(login);
}

}  // namespace clrig
