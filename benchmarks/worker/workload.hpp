// A workload is a repeatable step of checked work. Each is one file that defines a static Registration.
#pragma once

#include <memory>
#include <vector>

#include "benchmarks/worker/devices.hpp"
#include "harness/protocol/axes.hpp"
#include "harness/util/register.hpp"

namespace clrig {

// Constructing one prepares it.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  // Runs a few checked steps, so that the driver has nothing more to compile.
  virtual void warm_up();

  // Called before steps are timed. A workload that keeps several in flight fills its pipeline here.
  virtual void begin_measuring() {}
  // Returns when one more piece of work is complete on the device.
  virtual void step() = 0;
  // Whether step() trusts the driver's wait, and reads nothing back. Then define read_result() too.
  [[nodiscard]] virtual bool relies_on_waits() const { return false; }
  // Makes a blocking read of one word that the latest step wrote, and throws a wrong-result unless it is
  // right.
  virtual void read_result() {}
  // Throws a wrong-result unless every step so far ran, once, and was right.
  virtual void verify() = 0;
  // For a teardown that can fail. Called before the destructor, unless something has failed already.
  virtual void finish() {}

  // The work of one step: the unit of WorkloadInfo::rate, multiplied by a second.
  [[nodiscard]] virtual double work_per_step() const = 0;
  [[nodiscard]] virtual std::size_t buffer_bytes() const = 0;
  // The values of WorkloadInfo::metrics, over the steps so far.
  [[nodiscard]] virtual Metrics metrics() const { return {}; }
  [[nodiscard]] virtual std::vector<std::string> warnings() const { return {}; }
  // Says which part of the steps so far could not be checked. The run is then not cleared.
  [[nodiscard]] virtual std::optional<std::string> unchecked() const { return std::nullopt; }
  // For a workload that reports its own rate: each step since begin_measuring().
  [[nodiscard]] virtual std::vector<ActiveInterval> active_intervals() const { return {}; }
};

struct WorkloadEntry {
  WorkloadInfo (*describe)();
  std::unique_ptr<Workload> (*prepare)(const Prepare&);
};

// In the order of their names.
std::vector<WorkloadInfo> describe_workloads();
std::unique_ptr<Workload> prepare_workload(const Prepare& order);
// Threads list the devices one at a time. Listing them at once breaks some drivers, which is a scenario of
// its own.
FoundDevice device_for(const Prepare& order);

// For the worker of `micro`, whose cases are declared like workloads and run by a probe.
using RegisterBenchmarks = Register<std::vector<WorkloadInfo> (*)()>;

// W has a static describe(), and a constructor from a device and the cell's axes. One that must not load the
// driver itself takes the order instead.
template <class W>
struct Registration : Register<WorkloadEntry> {
  Registration() noexcept : Register(&W::describe, &prepare) {}

  static std::unique_ptr<Workload> prepare(const Prepare& order) {
    if constexpr (std::is_constructible_v<W, const Prepare&>) {
      return std::make_unique<W>(order);
    } else {
      return std::make_unique<W>(device_for(order), order.axes);
    }
  }
};

}  // namespace clrig
