#include "harness/cli/options.hpp"
#include "harness/cluster/on_node.hpp"
#include "harness/report/progress_line.hpp"

namespace clrig::cluster_job_command {
namespace {

struct JobCommand {
  std::string folder;
};

Exit execute(const JobCommand& command) {
  return run_node_job(command.folder, terminal_callbacks());
}

void add_options(const Parser& parser, JobCommand& command) {
  parser.option("folder", "", command.folder, "The job's folder in the run");
}

const RegisterSubcommand registration("job",
                                      "Run one job of \"clrig run --on\"; a scheduler starts this, not you",
                                      add_options);

}  // namespace
}  // namespace clrig::cluster_job_command
