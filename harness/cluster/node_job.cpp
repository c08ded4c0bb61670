#include "harness/cluster/node_job.hpp"

#include <fmt/format.h>

#include "harness/cluster/job_secrets.hpp"
#include "harness/cluster/on_node.hpp"
#include "harness/cluster/stored.hpp"
#include "harness/drivers/host.hpp"
#include "harness/masking/driver_variables.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// Returns why the job could not do all of its work, or an empty string if it did.
std::string run_job_trials(const fs::path& folder, const JobContext& job, JobSpec spec,
                           const RunCallbacks& callbacks) {
  masking::receive_secrets(spec);
  const auto catalogue = Catalogue::load();
  const auto drivers = drivers_for(spec);
  const JobSettings& settings = spec.settings;
  const DriverSet driver_set(drivers, Seconds(settings.hang_after_s),
                             {settings.device_changes, settings.shared_gpu});
  const Manifest manifest = manifest_on_node(folder, job, spec, drivers, driver_set, catalogue);

  RunWriter writer(folder, manifest);
  const auto listener = callbacks.listener_for(writer.run());
  PlanRunner runner(writer, driver_set, catalogue, *listener);
  if (manifest.cells.empty()) return "found no driver that could list its devices";
  return runner.finish_plan(spec.earlier) ? "" : "had a device that stopped working";
}

}  // namespace

Exit run_node_job(const fs::path& job_folder, const RunCallbacks& callbacks) {
  const auto& job = this_job();
  if (!job) throw UsageError(R"("clrig job" is started by a scheduler; see "clrig run --on")");
  const fs::path folder = fs::weakly_canonical(fs::absolute(job_folder));
  const auto spec = read_stored<JobSpec>(folder / spec_file);
  // The scheduler has restarted the job. Its specification is out of date, and it may be on another node.
  if (fs::exists(folder / begun_file)) {
    if (!fs::exists(folder / ended_file))
      replace_file(folder / ended_file, "was pre-empted or lost its node, and was started again\n");
    return Exit::unable;
  }
  set_job_environment(*job, spec);
  if (!job->node.empty()) name_this_host(job->node);
  replace_file(folder / begun_file, this_host().name + '\n');

  std::string trouble;
  try {
    trouble = run_job_trials(folder, *job, spec, callbacks);
  } catch (const std::exception& error) {
    // If the scheduler is ending the job, that is the reason, and the scheduler will give it.
    sleep_for(std::chrono::seconds(1));
    callbacks.on_error(error.what());
    trouble = fmt::format("could not do its work ({})", printable(error.what()));
  }
  replace_file(folder / ended_file, trouble + '\n');
  return trouble.empty() ? Exit::ok : Exit::unable;
}

}  // namespace clrig
