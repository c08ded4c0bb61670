// Checks a launch under Oclgrind, a simulator that finds a kernel's own races and bad accesses.
#pragma once

#include "harness/diff/findings.hpp"
#include "harness/diff/replay.hpp"

namespace clrig::diff {

struct OclgrindVerdict {
  // The first error that it found in the kernel.
  std::optional<std::string> error;
  // The launch with its results. If there is neither that nor an error, `obstacle` says why.
  std::optional<trace::ChunkId> launch;
  std::string obstacle;
};

class Oclgrind {
 public:
  // Null if it is not installed, or does not start.
  static std::unique_ptr<Oclgrind> find();
  explicit Oclgrind(const Driver& driver);

  // Checks a launch that may have that finding's fault. Gives up after about 20 seconds.
  OclgrindVerdict check(const trace::ChunkStore& store, const trace::ChunkId& launch,
                        const trace::DeviceTraits& recorded_on, const KernelFinding& finding);
  // Whether work-items that write the same value to one place count as racing. Many sound kernels do that.
  void count_equal_writes(bool counts) {
    side_.config.driver.environment["OCLGRIND_UNIFORM_WRITES"] = counts ? "1" : "0";
  }

 private:
  DriverSet drivers_;
  Side side_;
};

}  // namespace clrig::diff
