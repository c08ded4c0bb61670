// What a scenario plays on: it starts workers and waits for them here, and leaves its figures in trial().
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "harness/drivers/gpu_monitor.hpp"
#include "harness/drivers/pinning.hpp"
#include "harness/results/trial.hpp"

namespace clrig {

struct Setting {
  PinnedDriver driver;
  // The worker program that has the cell's workload.
  fs::path worker = plain_worker();
  std::vector<DeviceName> devices;
  // The ids of those that NVML knows.
  std::vector<std::string> monitored;
  Axes axes;
  // Null if the cell has none.
  const WorkloadInfo* workload = nullptr;
  Seconds hang_after{};
};

struct Worker {
  Participant* process;
  std::string device;
  std::string role = "worker";
  Metrics metrics;
};

using Workers = std::vector<Worker*>;

class Stage {
 public:
  // Plays a trial to its end, and records its outcome, figures and evidence. Everything that it started has
  // been killed by the time it returns. Throws only Interrupted.
  static Recording perform(const Setting& setting, void (*play)(Stage&));

  [[nodiscard]] const Setting& setting() const { return *setting_; }
  [[nodiscard]] const Axes& axes() const { return setting_->axes; }
  [[nodiscard]] Trial& trial() { return *trial_; }
  [[nodiscard]] GpuMonitor& gpus() { return gpus_; }
  // From before the first worker started.
  [[nodiscard]] const std::vector<GpuSample>& idle_gpus() const { return idle_gpus_; }

  // It prepares the cell's workload, and then reports Ready.
  Worker& start_worker(const std::string& device);

  // The waits end the play as soon as any worker has failed.
  template <class R>
  R await(const Worker& worker) {
    wait([&] { return worker.process->has<R>(); }, Time::max());
    return *worker.process->take<R>();  // NOLINT(bugprone-unchecked-optional-access): it has one
  }
  void wait_until(Time time) {
    wait([] { return false; }, time);
  }

 private:
  Stage(const Setting& setting, Trial& trial);

  void wait(const std::function<bool()>& done, Time deadline);
  [[nodiscard]] const Worker* first_failed() const;
  void wind_down();
  void record(Recording& recording);

  const Setting* setting_;
  Trial* trial_;
  Crew crew_;
  GpuMonitor gpus_;
  std::vector<GpuSample> idle_gpus_;
  std::deque<Worker> workers_;
  // The failure that ended the play. Later ones may be its consequences.
  const Worker* cause_ = nullptr;
};

// Puts a participant's failure, with its signature, output and stacks, into a record.
void record_failure(const Participant& process, const Failed& failed, Recording& recording);

}  // namespace clrig
