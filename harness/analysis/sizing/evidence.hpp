// What some runs say about each way to do one job.
#pragma once

#include <set>

#include "harness/analysis/sizing/sizing.hpp"

namespace clrig::sizing {

// A device on a host, or several that were loaded at once. The figures of those are the slowest one's.
struct SetupPlace {
  std::string host;
  std::vector<std::string> devices;

  auto operator<=>(const SetupPlace&) const = default;
  [[nodiscard]] std::string title() const;
};

// One trial flat out.
struct CountSample {
  double rate = 0;
  double steps_per_second = 0;
  double p99_ms = 0;
  double max_ms = 0;
  // Over all the processes of one device.
  std::optional<double> cores;
  std::optional<double> gpu_percent;
  // Of an execution of the user's program.
  std::optional<double> startup_share;
};

// The paced trials at one load and place.
struct Paced {
  // Those of trials that had enough for a p99, and were long enough for a queue to settle.
  double arrivals = 0;
  // Of the worst trial.
  double p99_ms = 0;
  // A trial broke its own p99_ms and lost its figures, so p99 is only known to be higher.
  bool breached = false;
  // The least that an overloaded trial served, in steps a second.
  std::optional<double> overloaded_at;
};

// Of one number of processes on a device.
struct CountEvidence {
  std::map<SetupPlace, std::vector<CountSample>> flat_out;
  // By steps a second on each device.
  std::map<std::pair<double, SetupPlace>, Paced> paced;
  std::size_t failures = 0;
  std::string first_signature;
};

struct SizedNode {
  int cores = 0;
  // All of its devices of the setup's model.
  std::vector<std::string> devices;
};

struct Evidence {
  std::map<int, CountEvidence> counts;
  std::optional<Ceiling> ceiling;
  // The signature of the first `ceiling` trial that failed.
  std::optional<std::string> ceiling_failure;
  // The first that its driver gave on its model of device, in words. It rules out every count.
  std::optional<std::string> wrong_result;
  // Why no p99 can go with its capacity, and what to measure instead.
  std::optional<std::string> no_latency;
  // Not by host, since cloud machines reuse names.
  std::map<SetupPlace, SizedNode> nodes;
  // The builds, settings and planted faults that went by the driver's name and version.
  std::set<std::string> variants;
  std::vector<std::string> warnings;
};

struct SweepData {
  Axes job;
  std::optional<Command> command;
  std::string unit;
  // Empty if there is no `contention` trial that passed or failed.
  std::map<Setup, Evidence> setups;
  std::vector<std::string> notes;
  bool has_incomplete_run = false;
};

SweepData collect_sweeps(std::span<const Run> runs, const SizingRequest& request);

// Of a cell's axes, those that say what the work is, and those that say only how it is done.
Axes job_of(const Axes& axes);
Axes tuning_of(const Axes& axes);
bool uses_opencl(const Axes& axes);

}  // namespace clrig::sizing
