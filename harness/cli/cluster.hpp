// `clrig run --on`.
#pragma once

#include "harness/cli/run_request.hpp"

namespace clrig {

struct ClusterOptions {
  std::optional<std::string> on;
  std::optional<std::string> partition;
  std::optional<std::string> constraint;
  std::optional<std::string> gpus;
  std::optional<std::string> cpus;
  std::optional<std::string> jobs;
  std::optional<std::string> time_limit;
  std::optional<std::string> queue_limit;
  Words nodes;
  Words excluded;
  Words scheduler_options;
  bool each_node = false;
  bool exclusive = false;
};

void add_cluster_options(const Parser& parser, ClusterOptions& options);

// Also true for resuming a run that was. Throws UsageError for a flag that needs --on.
bool is_for_cluster(const RunOptions& command, const ClusterOptions& cluster);

// Returns the run's folder once its jobs are over, or nothing after a dry run.
std::optional<fs::path> run_on_cluster(const RunOptions& command, const ClusterOptions& cluster,
                                       const Catalogue& catalogue);

}  // namespace clrig
