#include "harness/scenarios/service/scratch_home.hpp"

#include "harness/trial/worker_usage.hpp"

namespace clrig {
namespace {

// A profile cannot be moved as HOME can, so only the kernel caches are in the scratch home.
Worker& run_as(TrialContext& context, const JobEnvironment& job, WorkerOptions options) {
  const fs::path home = context.process_set().scratch() / "home";
  Environment variables = job.variables;
  use_caches_in(home, variables);
  const PinnedDriver& pinned = context.config().driver;
  context.driver() = pinned.with_environment(variables, home);
  // Pinning would hide that the host's loader does not find this driver for a job.
  if (pinned.driver.origin == Origin::system) context.driver().environment.erase(pinned_library_variable);
  options.spawn_options = job.spawn_options;
  // LoadLibrary looks in the current folder, which others may be able to write in.
  options.spawn_options.folder = home.string();
  Worker& worker = context.start_worker(context.device(), std::move(options));
  await_ready(context, worker);
  context.finish({&worker});
  return worker;
}

}  // namespace

ScratchHomeResult run_in_scratch_home(TrialConfig config, const JobEnvironment& job,
                                      const std::optional<JobEnvironment>& first) {
  config.monitored.clear();
  return {TrialContext::run_trial(config, [&](TrialContext& context) {
    if (first) run_as(context, *first, {.role = "earlier-login", .gives_facts = false});
    context.trial().metrics = run_as(context, job, {.role = "job"}).metrics;
  })};
}

}  // namespace clrig
