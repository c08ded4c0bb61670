#include "benchmarks/worker/nvml.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "harness/os/library.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig {
namespace {

// NVML comes with the driver and its header with the CUDA toolkit, so the little used is declared here.
using NvmlDevice = struct OpaqueGpu*;
constexpr int success = 0;
constexpr int no_permission = 4;
constexpr int insufficient_size = 7;
constexpr int sm_clock = 1;
constexpr int memory_clock = 2;
constexpr int gpu_sensor = 0;

struct Memory {
  std::uint64_t total, free, used;
};
struct Utilization {
  unsigned gpu, memory;
};
struct Process {
  unsigned pid;
  std::uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

constexpr std::array compute_modes{"default", "exclusive-thread", "prohibited", "exclusive"};
// By bit, from the lowest.
constexpr std::array throttle_reasons{
    "idle",          "application-clocks", "power-cap",        "hardware-slowdown",
    "sync-boost",    "software-thermal",   "hardware-thermal", "power-brake",
    "display-clocks"};

void* function_named(const char* name) {
  static void* const library = os::open_library(nvml_library);
  return os::symbol_in(library, name);
}

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  const InFlight in_flight(name);
  void* function = function_named(name);
  if (function == nullptr) return -1;
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class T, class... Arguments>
std::optional<T> query(const char* name, Arguments... arguments) {
  T value{};
  if (call(name, arguments..., &value) != success) return std::nullopt;
  return value;
}

template <class... Arguments>
std::optional<double> reading(double unit, const char* name, Arguments... arguments) {
  const auto value = query<unsigned>(name, arguments...);
  return value ? std::optional(*value / unit) : std::nullopt;
}

template <class... Arguments>
std::optional<std::string> text(const char* name, Arguments... arguments) {
  std::array<char, 128> buffer{};
  if (call(name, arguments..., buffer.data(), unsigned{buffer.size() - 1}) != success) return std::nullopt;
  return buffer.data();
}

GpuFacts facts_of(const std::string& id, NvmlDevice gpu) {
  GpuFacts facts{
      .id = id,
      .driver_version = text("nvmlSystemGetDriverVersion"),
      .vbios = text("nvmlDeviceGetVbiosVersion", gpu),
      .power_limit_w = reading(1000, "nvmlDeviceGetEnforcedPowerLimit", gpu),
      .max_clock_mhz = reading(1, "nvmlDeviceGetMaxClockInfo", gpu, sm_clock),
      .max_memory_clock_mhz = reading(1, "nvmlDeviceGetMaxClockInfo", gpu, memory_clock),
      .memory_bus_bits = query<int>("nvmlDeviceGetMemoryBusWidth", gpu),
      .pcie_generation = query<int>("nvmlDeviceGetMaxPcieLinkGeneration", gpu),
      .pcie_lanes = query<int>("nvmlDeviceGetMaxPcieLinkWidth", gpu),
  };
  int major = 0;
  if (const auto minor = query<int>("nvmlDeviceGetCudaComputeCapability", gpu, &major))
    facts.compute_capability = std::to_string(major) + '.' + std::to_string(*minor);
  if (const auto mode = query<unsigned>("nvmlDeviceGetComputeMode", gpu);
      mode && *mode < compute_modes.size()) {
    facts.compute_mode = compute_modes.at(*mode);
  }
  return facts;
}

std::optional<std::vector<std::string>> throttling_of(NvmlDevice gpu) {
  auto bits = query<std::uint64_t>("nvmlDeviceGetCurrentClocksEventReasons", gpu);
  if (!bits) bits = query<std::uint64_t>("nvmlDeviceGetCurrentClocksThrottleReasons", gpu);
  if (!bits) return std::nullopt;
  std::vector<std::string> reasons;
  for (unsigned bit = 0; bit < 64; ++bit) {
    if (((*bits >> bit) & 1U) == 0) continue;
    reasons.push_back(bit < throttle_reasons.size() ? throttle_reasons.at(bit)
                                                    : "bit-" + std::to_string(bit));
  }
  return reasons;
}

GpuReadings readings_of(NvmlDevice gpu) {
  GpuReadings readings{
      .clock_mhz = reading(1, "nvmlDeviceGetClockInfo", gpu, sm_clock),
      .memory_clock_mhz = reading(1, "nvmlDeviceGetClockInfo", gpu, memory_clock),
      .temperature_c = reading(1, "nvmlDeviceGetTemperature", gpu, gpu_sensor),
      .power_w = reading(1000, "nvmlDeviceGetPowerUsage", gpu),
      .throttle_reasons = throttling_of(gpu),
  };
  if (const auto utilization = query<Utilization>("nvmlDeviceGetUtilizationRates", gpu)) {
    readings.utilization_percent = utilization->gpu;
  }
  if (const auto memory = query<Memory>("nvmlDeviceGetMemoryInfo", gpu)) {
    readings.memory_used_mib = static_cast<double>(memory->used) / mib;
    readings.memory_free_mib = static_cast<double>(memory->free) / mib;
  }
  return readings;
}

// False if NVML cannot list the GPU's processes.
bool add_users(const char* list, NvmlDevice gpu, std::vector<GpuUser>& users) {
  unsigned count = 0;
  std::vector<Process> processes;
  int status = call(list, gpu, &count, processes.data());
  if (status == insufficient_size) {
    // With room for those that start between the two calls.
    count = (2 * count) + 64;
    processes.resize(count);
    status = call(list, gpu, &count, processes.data());
  }
  if (status != success) return false;
  processes.resize(std::min<std::size_t>(count, processes.size()));
  for (const auto& process : processes) {
    const bool known = process.memory != std::numeric_limits<std::uint64_t>::max();
    users.push_back(
        {process.pid, known ? std::optional(static_cast<double>(process.memory) / mib) : std::nullopt});
  }
  return true;
}

std::optional<std::vector<GpuUser>> users_of(NvmlDevice gpu) {
  std::vector<GpuUser> users;
  if (!add_users("nvmlDeviceGetComputeRunningProcesses_v2", gpu, users)) return std::nullopt;
  // A process with both kinds of context is in both lists.
  std::vector<GpuUser> graphics;
  add_users("nvmlDeviceGetGraphicsRunningProcesses_v2", gpu, graphics);
  for (const auto& user : graphics) {
    if (!contains(users, user.pid, &GpuUser::pid)) users.push_back(user);
  }
  return users;
}

std::optional<NvmlDevice> handle_of(const std::string& id) {
  static const bool available = call("nvmlInit_v2") == success;
  if (!available) return std::nullopt;
  const bool is_address = contains(id, ':');
  return query<NvmlDevice>(is_address ? "nvmlDeviceGetHandleByPciBusId_v2" : "nvmlDeviceGetHandleByUUID",
                           id.c_str());
}

}  // namespace

std::vector<GpuSample> sample_gpus(const std::vector<std::string>& devices) {
  std::vector<GpuSample> samples;
  for (const auto& id : devices) {
    if (const auto gpu = handle_of(id))
      samples.push_back({facts_of(id, *gpu), readings_of(*gpu), users_of(*gpu)});
  }
  return samples;
}

std::vector<std::string> list_gpus() {
  if (const int status = call("nvmlInit_v2"); status != success) {
    const auto explain = reinterpret_cast<const char* (*)(int)>(function_named("nvmlErrorString"));
    throw std::runtime_error(explain != nullptr ? explain(status)
                                                : nvml_library + std::string(" cannot be loaded"));
  }
  std::vector<std::string> ids;
  const unsigned count = query<unsigned>("nvmlDeviceGetCount_v2").value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    const auto gpu = query<NvmlDevice>("nvmlDeviceGetHandleByIndex_v2", index);
    if (const auto id = gpu ? text("nvmlDeviceGetUUID", *gpu) : std::nullopt) ids.push_back(*id);
  }
  return ids;
}

void set_compute_mode(const std::string& device, const std::string& mode) {
  const auto gpu = handle_of(device);
  if (!gpu) throw std::runtime_error("NVML does not know " + device);
  if (facts_of(device, *gpu).compute_mode == mode) return;
  const auto found = std::ranges::find(compute_modes, mode);
  if (found == compute_modes.end()) throw std::runtime_error("there is no compute mode " + mode);

  const int status = call("nvmlDeviceSetComputeMode", *gpu, static_cast<int>(found - compute_modes.begin()));
  if (status == no_permission) throw std::runtime_error("changing the compute mode needs root");
  if (status != success)
    throw std::runtime_error("nvmlDeviceSetComputeMode returned " + std::to_string(status));
}

}  // namespace clrig
