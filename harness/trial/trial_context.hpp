// What a scenario plays on: it starts workers and waits for them here, and leaves its figures in trial().
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "harness/drivers/gpu_monitor.hpp"
#include "harness/drivers/pinning.hpp"
#include "harness/model/trial.hpp"
#include "harness/process/library_trace.hpp"
#include "harness/trial/memory_checks.hpp"

namespace clrig {

// What the user has allowed that could harm others.
struct Permissions {
  bool device_changes = false;
  bool shared_gpu = false;
};

// Another of the sitting's drivers, as it was listed.
struct OtherDriver {
  PinnedDriver pinned;
  std::string version;
  std::vector<std::string> devices;

  [[nodiscard]] std::string title() const { return pinned.driver.name + " (" + version + ')'; }
  [[nodiscard]] bool is_same_build_as(const PinnedDriver& driver) const {
    return pinned.pin.build_id.empty() ? pinned.pin.library == driver.pin.library
                                       : pinned.pin.build_id == driver.pin.build_id;
  }
};

// Names the one that a trial used.
inline constexpr const char* other_driver_fact = "other_driver";
inline constexpr const char* other_driver_advice = "name one with --beside";

struct TrialConfig {
  PinnedDriver driver;
  // The one named by --beside; else those that have a device, from the one before this driver backwards and
  // round.
  std::vector<OtherDriver> others;
  // The worker program that has the cell's workload.
  fs::path worker = plain_worker();
  std::vector<DeviceName> devices;
  // The ids of those that NVML knows.
  std::vector<std::string> monitored;
  Axes axes;
  // Null if the cell has none. Its workers then do lightest_work().
  const WorkloadInfo* workload = nullptr;
  std::optional<Command> command;
  Seconds hang_after{};
  Permissions permissions;
  fs::path scratch_parent = temporary_folder();
};

Axes lightest_work();

// What a worker is there for.
struct WorkerOptions {
  std::string role = "worker";
  ContextShape context;
  // Then an api-error before it is Ready is an answer, which refusal_of() gives, and no failure.
  bool may_be_refused = false;
  // Then dying of the signal is no failure.
  TimedSignalOrder timed_signal;
  SpawnOptions spawn_options;
  // A launcher, a rank or a forked child. Once one has failed, the rest may wait for it for ever, so they are
  // killed.
  bool needs_peers = false;
  ExecutionMode execution_mode = ExecutionMode::visit;
  // See Prepare.
  bool ignores_failed_commands = false;
};

struct Worker {
  ChildProcess* process;
  std::string device;
  WorkerOptions options;
  Metrics metrics;
  std::vector<ActiveInterval> active_intervals;

  // Null unless it has failed in a way that its part does not call for.
  [[nodiscard]] const Failed* failure() const;
};

using Workers = std::vector<Worker*>;

class TrialContext {
 public:
  // Plays a trial to its end, and records its outcome, figures and evidence. Everything that it started has
  // been killed by the time it returns. Throws only Interrupted.
  static TrialResult run_trial(const TrialConfig& config, const std::function<void(TrialContext&)>& body);

  [[nodiscard]] const TrialConfig& config() const { return *config_; }
  [[nodiscard]] const Axes& axes() const { return config_->axes; }
  [[nodiscard]] Trial& trial() { return *trial_; }
  // A change holds for the workers started after it.
  [[nodiscard]] PinnedDriver& driver() { return driver_; }
  [[nodiscard]] ProcessSet& process_set() { return process_set_; }
  [[nodiscard]] GpuMonitor& gpus() { return gpus_; }
  // From before the first worker started.
  [[nodiscard]] const std::vector<GpuSample>& idle_gpus() const { return idle_gpus_; }

  [[nodiscard]] bool has_started(unsigned pid) const;

  // It prepares the cell's workload, and then reports Ready.
  Worker& start_worker(const std::string& device, WorkerOptions options = {});
  // It does nothing until told to.
  Worker& start_idle(const fs::path& program, const std::string& device, WorkerOptions options = {});
  // The same under a launcher, which is the last of those returned.
  Workers start_ranks(std::vector<std::string> launcher, const fs::path& program, const std::string& device,
                      std::size_t count);
  // Has a worker fork. The child is a worker too, and the parent obeys no more orders until that has gone.
  Worker& start_child(const Worker& parent);
  void prepare(const Worker& worker);
  // The probe gets the cell's axes, and `arguments` among them.
  void start_probe(const Worker& worker, const std::string& name, Axes arguments = {});
  // Returns its metrics. Its warnings go into the trial.
  Metrics await_probe(const Worker& worker);
  // Has all run one of their probes at once, and returns each one's metrics.
  std::vector<Metrics> probe(const Workers& workers, const std::string& name, const Axes& arguments = {});
  // Records in the trial the libraries that the workers started after this load, up to any crash.
  void trace_libraries();

  // The waits end the play as soon as any worker has failed.
  void wait(const std::function<bool()>& done, Time deadline = Time::max());
  void wait_until(Time time) {
    wait([] { return false; }, time);
  }
  template <class R>
  R await(const Worker& worker) {
    wait([&] { return worker.process->has<R>(); });
    return *worker.process->take<R>();  // NOLINT(bugprone-unchecked-optional-access): it has one
  }
  // Waits until a worker that may be refused has been refused and gone, or has a Ready to be taken.
  std::optional<Failure> refusal_of(Worker& worker);
  // Has each in turn do one more step and verify it.
  void step(const Workers& workers);
  // Has one on each device check that the driver's waits last until its kernels end. None may be stepping.
  void check_waits(const Workers& workers);
  // Has them release everything, and waits until they have gone.
  void finish(const Workers& workers);

  // End the play. `check` names the scenario's rule in the signature, and `cause` is a refusal that broke it.
  [[noreturn]] void violation(const char* check, std::string message,
                              Failure cause = {.phase = Phase::ready});
  [[noreturn]] void unsupported(std::string message);
  // Its error was not the refusal that its part allows for.
  [[noreturn]] static void treat_as_failure(Worker& refused);

 private:
  TrialContext(const TrialConfig& config, Trial& trial);

  [[nodiscard]] const Worker* first_failed() const;
  void finish_workers();
  // Kills what is left, and undoes what was changed.
  void kill_and_restore();
  void record_findings(const Worker& worker);
  void record(TrialResult& result);

  const TrialConfig* config_;
  Trial* trial_;
  PinnedDriver driver_;
  ProcessSet process_set_;
  GpuMonitor gpus_;
  std::vector<GpuSample> idle_gpus_;
  std::deque<Worker> workers_;
  StartLimiter limiter_;
  std::optional<LibraryTrace> trace_;
  // What ended the play: the scenario's own verdict, or a worker. Later failures may be its consequences.
  std::optional<Failed> verdict_;
  const Worker* cause_ = nullptr;
};

}  // namespace clrig
