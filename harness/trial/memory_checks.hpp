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

// Notes how much memory a warm-up's process took, as an estimate for trials that do the same work.
void remember_memory_use(const TrialConfig& config, const Worker& worker, const Ready& ready);

// Throws std::runtime_error if the trial plainly needs more than is free now.
void require_free_memory(const TrialConfig& config);

// Lets a trial's processes start at once while all of them fit in memory. Beyond that, the next one waits
// until the others have allocated theirs, so that the free memory can be measured.
class StartLimiter {
 public:
  // Call before a worker is told to prepare its workload. Throws std::runtime_error if it would not fit.
  void admit(TrialContext& context, const Worker& worker);

 private:
  // The processes that are still preparing, each with the number of orders that it had completed before.
  std::vector<std::pair<const ChildProcess*, std::uint32_t>> starting_;
  std::size_t admitted_ = 0;
};

}  // namespace clrig
