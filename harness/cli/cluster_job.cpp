#include "harness/cli/options.hpp"
#include "harness/cluster/node_job.hpp"
#include "harness/report/progress_line.hpp"

namespace clrig::cluster_job_command {
namespace {

struct JobCommand {
  std::string folder;
};

Exit execute(const JobCommand& command) {
  return run_node_job(command.folder, terminal_callbacks());
}

void define(const Parser& app) {
  Subcommand<JobCommand>(app, "job", "Run one job of \"clrig run --on\"; a scheduler starts this, not you")
      .option("folder", "", &JobCommand::folder, "The job's folder in the run");
}

const RegisterSubcommand registration("job", define);

}  // namespace
}  // namespace clrig::cluster_job_command
