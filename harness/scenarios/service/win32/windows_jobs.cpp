// The environments of jobs on Windows.
#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/job_context.hpp"
#include "harness/drivers/system_drivers.hpp"
#include "harness/scenarios/service/job_environment.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr const char* session_cure = "Starting the job in the user's session";

Words list_in(const Environment& variables, const char* name) {
  return filtered(split(lookup_or(variables, name), list_separator),
                  [](const std::string& item) { return !item.empty(); });
}

Environment without_caches(Environment variables) {
  forget_caches(variables);
  return variables;
}

// Reading a large folder's access lists takes a second.
std::optional<std::string> other_writer_of(const fs::path& path) {
  static std::map<fs::path, std::optional<std::string>> known;
  if (std::error_code ignored; !known.contains(path))
    known[path] = path.is_absolute() && fs::exists(path, ignored) ? os::other_writer_of(path)
                                                                  : "someone could create " + path.string();
  return known[path];
}

// All that the worker may load, but for what is on the login's PATH.
std::vector<fs::path> code_of(const TrialConfig& config) {
  const Driver& driver = config.driver.driver;
  std::vector<fs::path> paths{helper_program("clrig-service"), config.worker, config.driver.pin.library};
  // The host's loader loads all of these.
  for (const fs::path& library :
       driver.origin == Origin::system ? system_driver_paths() : std::vector<fs::path>{}) {
    if (std::error_code ignored; fs::exists(library, ignored)) paths.push_back(library);
  }
  append_all(paths, path_folders_in(driver.env));
  for (const char* variable : {"OPENCL_LAYERS", layers_variable})
    append_all(paths, list_in(config.driver.environment, variable));
  return paths;
}

const Environment& variables_of_services(Seconds hang_after) {
  static const Environment variables = [&] {
    ProcessSet process_set(hang_after);
    ChildProcess& worker =
        process_set.start({{plain_worker().string()}, {}, true, {.service = ServiceLogon{}}});
    process_set.finish(worker);
    process_set.dismiss();
    return without_caches(worker.service_variables());
  }();
  return variables;
}

Words folders_lost(const Environment& login, const Environment& job) {
  const Words kept = map_to_vector(path_folders_in(job), folded);
  return filtered(path_folders_in(login),
                  [&](const std::string& folder) { return !contains(kept, folded(folder)); });
}

void add_variables(const Environment& job, JobAndLogin& pair) {
  for (LoginDifference& difference : variable_differences(pair.login.variables, job)) {
    if (difference.name == "PATH") difference.lost_folders = folders_lost(pair.login.variables, job);
    if (!difference.lost_folders.empty())
      difference.clause = "PATH lacks the folders that the user has added";
    pair.differences.push_back(std::move(difference));
  }
}

// To tell PATH from the account, LocalSystem is tried with the login's PATH.
void drop_unsafe_folders(const Environment& service, JobAndLogin& pair) {
  Words folders = path_folders_in(pair.login.variables);
  for (const std::string& folder : folders_lost(pair.login.variables, service)) {
    const auto writer = other_writer_of(folder);
    if (writer) std::erase(folders, folder);
    if (std::error_code ignored; writer && fs::exists(folder, ignored))
      pair.warnings.push_back(fmt::format("{} was left out of the login's PATH, since {}", folder, *writer));
  }
  pair.login.variables["PATH"] = join(folders, std::string{list_separator});
}

void add_service(const TrialConfig& config, JobAndLogin& pair) {
  const Environment& variables = variables_of_services(config.hang_after);
  drop_unsafe_folders(variables, pair);
  add_variables(variables, pair);
  const bool has_desktop = !os::lacks_desktop();
  const ServiceLogon as_login{process_id(), has_desktop ? os::desktop_session() : std::nullopt};
  const auto logon_of = [as_login](JobEnvironment& job) -> ServiceLogon& {
    return job.spawn_options.service.emplace(job.spawn_options.service.value_or(as_login));
  };
  pair.differences.push_back({"account", "it runs as LocalSystem, and not as " + pair.login_user,
                              [=](JobEnvironment& job) { logon_of(job).account_of.reset(); }});
  if (has_desktop) {
    pair.differences.push_back({"session", "it runs in the services' session 0, with no desktop",
                                [=](JobEnvironment& job) { logon_of(job).session.reset(); }, session_cure});
  } else {
    pair.warnings.emplace_back(
        "clrig itself has no desktop, so the session was not compared; run it at the console or through "
        "Remote Desktop");
  }
}

void add_real_job(const JobContext& job, JobAndLogin& pair) {
  pair.login = {without_caches(os::variables_at_login()), {.service = logon_of_adopted_login()}};
  add_variables(without_caches(job.variables), pair);
  if (pair.login.spawn_options.service) {
    pair.differences.push_back({"session", "it runs in the job's session, with no desktop",
                                [](JobEnvironment& changed) { changed.spawn_options.service.reset(); },
                                session_cure});
  } else if (os::lacks_desktop()) {
    pair.warnings.push_back(
        fmt::format("the user's session was not tried, which needs someone at the console and a job that may "
                    "create a service; as an administrator, try environment={}",
                    windows_service));
  }
}

}  // namespace

std::optional<std::string> obstacle_to(const std::string& environment, const TrialConfig& config) {
  if (environment == windows_service) {
    if (auto obstacle = os::obstacle_to_services()) return obstacle;
    for (const fs::path& code : code_of(config)) {
      if (const auto writer = other_writer_of(code))
        return fmt::format(
            "{}, and a service would run that code as LocalSystem; move it under Program Files or your own "
            "profile",
            *writer);
    }
    return std::nullopt;
  }
  if (environment == job_environment)
    return this_job() ? std::nullopt
                      : std::optional("clrig is not in a job of HTCondor's; submit this command as one");
  if (contains(Words{"login", "no-path", "no-gpu-assigned"}, environment)) return std::nullopt;
  return fmt::format("environment={} is for Linux; on Windows, try environment={}", environment,
                     windows_service);
}

JobAndLogin job_and_login(const std::string& environment, const TrialConfig& config) {
  JobAndLogin pair{.login = {without_caches(own_environment())}, .login_user = own_user_name()};
  if (environment == windows_service) {
    add_service(config, pair);
  } else if (const auto& job = this_job(); job && environment == job_environment) {
    add_real_job(*job, pair);
  } else {
    pair.differences = fixed_differences(environment);
  }
  return pair;
}

// LocalSystem may open every file.
std::vector<std::string> paths_closed_to(const JobEnvironment& /*job*/, const JobEnvironment& /*login*/,
                                         const TrialConfig& /*config*/) {
  return {};
}

}  // namespace clrig
