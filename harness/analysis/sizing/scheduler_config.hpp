// Scheduler configuration that lets a number of jobs share each GPU of one node.
#pragma once

#include <string>
#include <vector>

namespace clrig {

// `node` is the node's name. `gpu_ids` are clrig's ids for all of its GPUs, at least one. Both throw
// std::invalid_argument.
std::string slurm_sharing(const std::string& node, const std::vector<std::string>& gpu_ids, int processes);
std::string htcondor_sharing(const std::vector<std::string>& gpu_ids, int processes);

}  // namespace clrig
