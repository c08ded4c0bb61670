#include "harness/cluster/job_settings.hpp"

#include <algorithm>

#include "harness/cluster/dispatch.hpp"
#include "harness/drivers/job_context.hpp"
#include "harness/masking/driver_variables.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/environment.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

// Rejects a driver that sets a visibility variable, since a job could not tell which devices are its own.
void check_visibility(const Driver& driver) {
  for (const auto& [name, value] : driver.env) {
    if (!is_visibility_variable(name) || value.empty()) continue;
    throw UsageError(R"(driver "{}" sets {}, which would make jobs use GPUs that they were not given; )"
                     R"(add the driver again without that variable)",
                     driver.name, name);
  }
}

// The loader's variables only say where drivers are, and each job records those that it found.
Environment settings_in(const Login& login) {
  Environment variables = without_secrets(login.values);
  std::erase_if(variables, [](const auto& variable) {
    return !affects_drivers(variable.first) || variable.first.starts_with("OCL_ICD_");
  });
  return variables;
}

}  // namespace

JobSettings job_settings_for(const Plan& plan, const std::vector<Driver>& drivers,
                             const Catalogue& catalogue) {
  JobSettings settings{.login = login_of(own_environment())};
  std::ranges::copy_if(drivers, std::back_inserter(settings.drivers),
                       [](const Driver& driver) { return driver.origin != Origin::system; });
  std::ranges::for_each(settings.drivers, check_visibility);
  for (Driver& driver : settings.drivers) driver.env = masking::masked_variables(driver.env);
  for (const Case& what : plan.cases) {
    if (const WorkloadInfo* workload = catalogue.workload_of(what.axes))
      settings.workloads[workload->name] = workload->version;
  }
  settings.programs = programs_of(plan, catalogue);
  return settings;
}

std::optional<std::string> changed_setting(const JobSettings& before, const JobSettings& now) {
  auto drivers = before.drivers;
  for (Driver& driver : drivers) driver.env = masking::masked_variables(driver.env);
  if (now.drivers != drivers) return "a driver";
  if (now.workloads != before.workloads) return "a workload";
  if (now.programs != before.programs) return "its program";
  if (settings_in(now.login) != settings_in(before.login))
    return "an environment variable that affects drivers";
  return std::nullopt;
}

}  // namespace clrig
