// Keeps a trial within the host's memory: before the run, before each trial and before each process.
#pragma once

#include <utility>
#include <vector>

#include "harness/model/plan.hpp"
#include "harness/process/child_process.hpp"

namespace clrig {

class TrialContext;
struct TrialConfig;
struct Worker;

// Throws UsageError if a cell's processes and buffers are more than all the memory that clrig may use.
void check_cells_fit_in_memory(const std::vector<Cell>& cells);

// Notes how much the one process of a warm-up took, for the trials that do the same work.
void remember_memory_use(const TrialConfig& config, const Worker& worker, const Ready& ready);

// Throws std::runtime_error if the trial plainly needs more than is free now.
void require_free_memory(const TrialConfig& config);

// Lets a trial's processes start at once while all of them fit. Beyond that, the next waits until the others
// have taken their memory, so that what is left can be seen.
class StartLimiter {
 public:
  // Call before a worker is told to prepare its workload. Throws std::runtime_error if it would not fit.
  void admit(TrialContext& context, const Worker& worker);

 private:
  // Those that are still preparing, each with the number of orders that it had obeyed before.
  std::vector<std::pair<const ChildProcess*, std::uint32_t>> starting_;
  std::size_t admitted_ = 0;
};

}  // namespace clrig
