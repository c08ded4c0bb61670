// Works out from measured sweeps how many devices serve a demand. docs/fleet.md describes each field.
#pragma once

#include <cmath>
#include <span>

#include "harness/model/expectations.hpp"
#include "harness/protocol/sharing_mode.hpp"

namespace clrig::sizing {

inline constexpr double default_headroom_percent = 20;
// The `purpose` of a run whose trials `size` chose.
inline constexpr const char* run_purpose = "size";

// A filter on trials by an axis, "driver" or "host". Trials without that axis pass the filter.
struct Condition {
  std::string name;
  std::string value;
  bool equal = true;
};

struct Price {
  // "cpu", "gpu", or part of a model's name.
  std::string device;
  double per_hour = 0;
};

struct SizingRequest {
  // In the workload's own unit.
  double demand = 0;
  std::optional<double> p99_ms;
  double headroom_percent = default_headroom_percent;
  int spares = 0;
  std::vector<Price> prices;
  std::vector<Condition> where;
  // Failures that are left out.
  Expectations expectations;
  std::optional<double> price_per_kwh;
  // Whether a confirmed fit wins over a predicted one with fewer devices. size_fleet() sets it for the runs
  // that `size` made, which looked for such a fit and could not confirm one.
  bool prefers_confirmed = false;
};

// What is known of the latency at a load.
enum class FitBasis : std::uint8_t { capacity_only, predicted, confirmed };
constexpr auto names_of(FitBasis /*tag*/) {
  return std::array{"capacity-only", "predicted", "confirmed"};
}

// The demand, served with one number of processes on each device.
struct Fit {
  int processes = 0;
  // One device's capacity in the demand's unit: the lower confidence bound, on the slowest device measured.
  std::optional<double> capacity;
  // Not counting spares. This and the figures below are absent if the count is rejected.
  std::optional<std::int64_t> devices_serving;
  std::optional<double> load;
  std::optional<double> steps_per_second;
  std::optional<FitBasis> basis;
  std::optional<double> predicted_p99_ms;
  // The p99 of the paced trials that confirm the fit.
  std::optional<double> measured_p99_ms;
  // The requests of those trials, and the confidence that the p99 which was asked for holds.
  std::optional<std::int64_t> requests;
  std::optional<double> confidence;
  // One device's power in those trials, or else flat out.
  std::optional<double> watts;
  std::optional<std::string> rejected;
  // These two are not in the JSON. The first is what capacity and paced trials leave possible, at best. The
  // second says that the count is rejected only because no p99 can be predicted.
  double least_devices = HUGE_VAL;
  bool is_undecided = false;

  static void fields(auto& self, auto&& field) {
    field("processes", self.processes);
    field("capacity", self.capacity);
    field("devices_serving", self.devices_serving);
    field("load", self.load);
    field("steps_per_second", self.steps_per_second);
    field("basis", self.basis);
    field("predicted_p99_ms", self.predicted_p99_ms);
    field("measured_p99_ms", self.measured_p99_ms);
    field("requests", self.requests);
    field("confidence", self.confidence);
    field("watts", self.watts);
    field("rejected", self.rejected);
  }
};

// One way to do the job. Trials are pooled only if they agree in all of this.
struct Setup {
  std::string driver;
  std::string driver_version;
  // The device's model, or the host's CPU model if the work does not use OpenCL.
  std::string device;
  bool cpu_only = false;
  bool emulated = false;
  // The workload and its own axes.
  Axes axes;
  std::optional<std::string> library;
  SharingMode sharing_mode = SharingMode::processes;
  // MPS, MIG or time-slicing that was set up on the GPU.
  std::optional<std::string> gpu_sharing;

  auto operator<=>(const Setup&) const = default;
  // "nvidia 580.1 on H100", with whatever else distinguishes it from other setups.
  [[nodiscard]] std::string title() const;

  static void fields(auto& self, auto&& field) {
    field("driver", self.driver);
    field("driver_version", self.driver_version);
    field("device", self.device);
    field("cpu_only", self.cpu_only);
    field("emulated", self.emulated);
    field("axes", self.axes);
    field("library", self.library);
    field("sharing_mode", self.sharing_mode);
    field("gpu_sharing", self.gpu_sharing);
  }
};

struct Ceiling {
  int processes = 0;
  // If set, the device may hold more.
  bool lower_bound = false;
  // The job with which the ceiling was measured.
  Axes job;

  static void fields(auto& self, auto&& field) {
    field("processes", self.processes);
    field("lower_bound", self.lower_bound);
    field("job", self.job);
  }
};

// How much of its host the processes of one device used, flat out.
struct HostUse {
  std::string host;
  int cores = 0;
  double cores_used = 0;
  std::optional<double> gpu_percent;
  // Whether the host, and not the device, limited the rate.
  bool is_limit = false;

  static void fields(auto& self, auto&& field) {
    field("host", self.host);
    field("cores", self.cores);
    field("cores_used", self.cores_used);
    field("gpu_percent", self.gpu_percent);
    field("is_limit", self.is_limit);
  }
};

struct Sharing {
  std::string slurm;
  std::string htcondor;

  static void fields(auto& self, auto&& field) {
    field("slurm", self.slurm);
    field("htcondor", self.htcondor);
  }
};

struct DeviceRange {
  std::int64_t low = 0;
  std::int64_t high = 0;

  static void fields(auto& self, auto&& field) {
    field("low", self.low);
    field("high", self.high);
  }
};

// A setup at its best number of processes.
struct Option {
  Setup setup;
  Fit fit;
  // Spares included.
  std::int64_t devices_needed = 0;
  // From the fewest that capacity and paced trials leave possible, to `devices_needed`.
  DeviceRange devices_range;
  // Of one device's workers together, flat out.
  std::optional<double> host_memory_mib;
  std::optional<double> device_memory_mib;
  // Of the devices that serve.
  std::optional<double> kilowatts;
  std::optional<double> energy_cost_per_hour;
  // Energy included.
  std::optional<double> cost_per_hour;
  std::optional<double> cost_per_result;
  std::optional<Ceiling> ceiling;
  std::optional<HostUse> host_use;
  // The shell command of the paced run that would confirm the option, and the host to run it on.
  std::string confirm_command;
  std::string confirm_host;
  std::optional<Sharing> sharing;
  std::vector<Fit> counts;
  std::vector<std::string> warnings;

  static void fields(auto& self, auto&& field) {
    Setup::fields(self.setup, field);
    field("devices_needed", self.devices_needed);
    Fit::fields(self.fit, field);
    field("devices_range", self.devices_range);
    field("host_memory_mib", self.host_memory_mib);
    field("device_memory_mib", self.device_memory_mib);
    field("kilowatts", self.kilowatts);
    field("energy_cost_per_hour", self.energy_cost_per_hour);
    field("cost_per_hour", self.cost_per_hour);
    field("cost_per_result", self.cost_per_result);
    field("ceiling", self.ceiling);
    field("host_use", self.host_use);
    field("confirm_command", self.confirm_command);
    field("confirm_host", self.confirm_host);
    field("sharing", self.sharing);
    field("counts", self.counts);
    field("warnings", self.warnings);
  }
};

// A setup that cannot serve the demand at any number of processes.
struct Rejection {
  Setup setup;
  std::vector<Fit> counts;

  static void fields(auto& self, auto&& field) {
    Setup::fields(self.setup, field);
    field("counts", self.counts);
  }
};

struct Sizing {
  // The workload and the axes that decide what a step's work is.
  Axes job;
  double demand = 0;
  std::string unit;
  // The unit that cost_per_result refers to, such as "images".
  std::string result;
  std::optional<double> p99_ms;
  double headroom_percent = 0;
  int spares = 0;
  // Best first.
  std::vector<Option> options;
  std::vector<Rejection> rejected;
  // Why there is no option.
  std::optional<std::string> explanation;
  // How to share a device, if several ways were measured.
  std::optional<std::string> advice;
  std::vector<std::string> notes;
  // There is no sweep, or a run lacks trials that might have changed the answer. `notes` names such runs.
  bool incomplete = false;
  // Whether `size` chose the trials. It is not in the JSON.
  bool is_measured = false;

  static void fields(auto& self, auto&& field) {
    field("job", self.job);
    field("demand", self.demand);
    field("unit", self.unit);
    field("result", self.result);
    field("p99_ms", self.p99_ms);
    field("headroom_percent", self.headroom_percent);
    field("spares", self.spares);
    field("options", self.options);
    field("rejected", self.rejected);
    field("explanation", self.explanation);
    field("advice", self.advice);
    field("notes", self.notes);
    field("incomplete", self.incomplete);
  }
};

// The hourly price of one device. A price for a model overrides one for "cpu" or "gpu".
std::optional<double> price_of(const Setup& setup, const std::vector<Price>& prices);
// Throws UsageError unless each price is for a kind of device, or for one of those models.
void check_prices(const std::vector<Price>& prices, const std::vector<std::string>& models);

// Throws UsageError if the runs hold several jobs, or if a price or a condition matches nothing.
Sizing size_fleet(std::span<const Run> runs, SizingRequest request);

}  // namespace clrig::sizing
