// The node's side of `clrig run --on`: an ordinary sitting, on the devices that the job was given.
#include <fmt/format.h>

#include "harness/cli/options.hpp"
#include "harness/cluster/job_secrets.hpp"
#include "harness/cluster/on_node.hpp"
#include "harness/cluster/stored.hpp"
#include "harness/drivers/host.hpp"
#include "harness/masking/driver_variables.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/progress_line.hpp"
#include "harness/util/text.hpp"

namespace clrig::cluster_job_command {
namespace {

struct JobCommand {
  std::string folder;
};

// Returns what to say of a job that could not do all of its work.
std::string sit(const fs::path& folder, const JobContext& job, JobSpec order) {
  masking::receive_secrets(order);
  const auto catalogue = Catalogue::load();
  const auto drivers = drivers_for(order);
  const JobSettings& terms = order.terms;
  const DriverSet driver_set(drivers, Seconds(terms.hang_after_s), {terms.device_changes, terms.shared_gpu});
  const Manifest manifest = manifest_on_node(folder, job, order, drivers, driver_set, catalogue);

  RunWriter writer(folder, manifest);
  ProgressLine progress(writer.run());
  PlanRunner runner(writer, driver_set, catalogue, progress);
  if (manifest.cells.empty()) return "found no driver that could list its devices";
  return runner.finish_plan(order.earlier) ? "" : "had a device that stopped working";
}

Exit execute(const JobCommand& command) {
  const auto& job = this_job();
  if (!job) throw UsageError(R"("clrig job" is started by a scheduler; see "clrig run --on")");
  const fs::path folder = fs::weakly_canonical(fs::absolute(command.folder));
  const auto order = read_stored<JobSpec>(folder / order_file);
  // Its order is out of date, and it may be on another node.
  if (fs::exists(folder / begun_file)) {
    if (!fs::exists(folder / ended_file))
      replace_file(folder / ended_file, "was pre-empted or lost its node, and was started again\n");
    return Exit::unable;
  }
  furnish(*job, order);
  if (!job->node.empty()) name_this_host(job->node);
  replace_file(folder / begun_file, this_host().name + '\n');

  std::string trouble;
  try {
    trouble = sit(folder, *job, order);
  } catch (const std::exception& error) {
    // If the scheduler is ending the job, that is the reason, and the scheduler will give it.
    sleep_for(std::chrono::seconds(1));
    print_error(error.what());
    trouble = fmt::format("could not do its work ({})", printable(error.what()));
  }
  replace_file(folder / ended_file, trouble + '\n');
  return trouble.empty() ? Exit::ok : Exit::unable;
}

void define(const Parser& app) {
  Subcommand<JobCommand>(app, "job", "What a scheduler starts on a node for run --on")
      .option("folder", "", &JobCommand::folder, "The job's folder in the run");
}

const RegisterSubcommand registration("job", define);

}  // namespace
}  // namespace clrig::cluster_job_command
