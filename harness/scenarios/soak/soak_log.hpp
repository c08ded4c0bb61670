// The readings of a soak, and what they come to.
#pragma once

#include "harness/model/trial.hpp"

namespace clrig {

std::vector<Metric> growth_metrics();

class SoakLog {
 public:
  explicit SoakLog(double tolerated_bytes) : tolerated_bytes_(tolerated_bytes) {}

  // What the probe "soak" answers for a stretch, with "device" where that is known. The first has no cycles.
  void add(Metrics reading);

  [[nodiscard]] std::int64_t cycles() const;
  [[nodiscard]] double throughput() const;
  // Something has grown so far that going on could harm the host or the device.
  [[nodiscard]] bool has_grown_dangerously() const;
  // In every reading.
  [[nodiscard]] bool has_device_memory() const;
  // Nothing grows any more, and the cycles are not getting slower.
  [[nodiscard]] bool is_settled() const;

  // In clauses. Empty if there are none.
  [[nodiscard]] std::string leaks() const;
  // Gives a trial that has passed so far its figures, and its violation if it has one.
  void record(TrialResult& result) const;
  [[nodiscard]] std::string to_csv() const;

 private:
  double tolerated_bytes_;
  // Their "cycles" and "seconds" are totals.
  std::vector<Metrics> readings_;
};

}  // namespace clrig
