// Diagnoses what keeps a user from a device whose driver works: node permissions and compute modes.
#include <fmt/format.h>

#include <algorithm>

#include "harness/doctor/diagnose.hpp"
#include "harness/util/containers.hpp"

namespace clrig::doctor {
namespace {

bool uses(Family family, const ClosedNode& node) {
  const std::string& module = node.kernel_driver;
  if (node.kind == NodeKind::nvidia) return family == Family::nvidia;
  if (node.kind == NodeKind::kfd) return family == Family::amd;
  if (family == Family::amd) return module.empty() || module == "amdgpu";
  if (family == Family::intel_gpu) return module.empty() || module == "i915" || module == "xe";
  return (family == Family::rusticl || family == Family::clover) &&
         contains(Lines{"", "amdgpu", "radeon", "nouveau", "i915", "xe"}, module);
}

// A driver that ran a kernel can still be blocked by an NVIDIA node's permissions, since each node is one
// GPU. Schedulers withhold the nodes of other jobs' GPUs on purpose.
bool is_blocked_by(const DriverFacts& driver, const ClosedNode& node) {
  if (!uses(driver.family(), node) || (driver.opened && !driver.opened->is_driver)) return false;
  if (node.withheld) return !driver.has_devices();
  return node.kind == NodeKind::nvidia || !driver.ran_kernel();
}

std::string describe(const ClosedNode& node, const std::string& user) {
  if (node.withheld) return node.path + " is withheld from this job or container, whatever its mode";
  return fmt::format("{} (owner {}, group {}, mode {:04o}) cannot be read and written by user {}", node.path,
                     node.owner, node.group, node.mode, user);
}

std::string access_remedy_for(const ClosedNode& node, const std::string& user) {
  constexpr unsigned group_access = 060;
  if (node.withheld) return "ask the scheduler for a GPU, or pass the device to the container";
  if ((node.mode & group_access) == group_access && node.group != "root")
    return fmt::format("as root, run \"usermod -aG {} {}\"; then log in again", node.group, user);
  return node.kind == NodeKind::nvidia
             ? "as root, make the device nodes readable and writable; the kernel module's "
               "NVreg_DeviceFileMode and NVreg_DeviceFileGID make that permanent"
             : "as root, add a udev rule that gives the device nodes mode 0660 and a group that this user is "
               "in";
}

void diagnose_node(const HostFacts& facts, const ClosedNode& node, Diagnosis& diagnosis) {
  constexpr std::array subjects{"/dev/nvidia*", "/dev/kfd", "/dev/dri/renderD*"};
  bool matters = false;
  for (const auto& driver : facts.drivers) {
    if (!is_blocked_by(driver, node)) continue;
    matters = true;
    // AMD's driver needs both kinds, and one group usually opens both.
    const std::string subject = driver.family() == Family::amd
                                    ? "/dev/kfd and /dev/dri/renderD*"
                                    : subjects.at(static_cast<std::size_t>(node.kind));
    diagnosis.add({Id::node_permissions,
                   subject,
                   fmt::format("user {} may not open a GPU's device nodes", facts.user),
                   {describe(node, facts.user)},
                   access_remedy_for(node, facts.user)},
                  driver);
  }
  if (!matters)
    diagnosis.notes.push_back(describe(node, facts.user) +
                              "; this did not affect any driver that was examined");
}

Lines holders_of(const Gpu& gpu) {
  if (!gpu.sample.users) return {"NVML does not report which processes are using it"};
  if (gpu.sample.users->empty()) return {"NVML lists no process on it; in a container it may not list all"};
  return map_to_vector(*gpu.sample.users, [&](const GpuUser& user) {
    return fmt::format(
        "in use by process {} ({}){}", user.pid,
        lookup_or(gpu.process_names, user.pid, "NVML's id, which may be the host's and not this system's"),
        user.memory_mib ? fmt::format(", with {:.0f} MiB", *user.memory_mib) : "");
  });
}

void diagnose_mode(const HostFacts& facts, const Gpu& gpu, Diagnosis& diagnosis) {
  const std::string& id = gpu.sample.facts.id;
  const std::string mode = facts.mode_of(id);
  if (mode.empty() || mode == "default") return;
  const bool prohibited = mode == "prohibited";
  const std::string reset = fmt::format("as root, run \"nvidia-smi -i {} -c DEFAULT\"", id);
  Finding finding{.id = prohibited ? Id::mode_prohibited : Id::mode_exclusive,
                  .subject = id,
                  .summary = fmt::format(
                      "device {} is in {} compute mode: {}", id, mode,
                      prohibited ? "no process may compute on it" : "only one process at a time may use it"),
                  .evidence = {"NVML gives its compute mode as " + mode},
                  .remedy = prohibited ? reset
                                       : "give each process a GPU of its own, or wait for the process that "
                                         "is using it; to share it, " +
                                             reset};
  if (!prohibited) std::ranges::move(holders_of(gpu), std::back_inserter(finding.evidence));

  for (const auto& driver : facts.drivers) {
    const auto kernel = driver.kernels.find(id);
    if (kernel == driver.kernels.end()) continue;
    const std::string& name = finding.drivers.emplace_back(driver.driver.name);
    const auto& failed = kernel->second;
    if (!failed) {
      finding.evidence.push_back(name + " got a context and ran the kernel");
    } else if (facts.is_refusal(id, *failed)) {
      finding.evidence.push_back(fmt::format("{} was refused: {}", name, headline(*failed)));
    }
  }
  diagnosis.add(std::move(finding));
}

}  // namespace

void diagnose_access(const HostFacts& facts, Diagnosis& diagnosis) {
  for (const auto& node : facts.nodes) diagnose_node(facts, node, diagnosis);
  for (const auto& gpu : facts.gpus) diagnose_mode(facts, gpu, diagnosis);
  for (const auto& driver : facts.drivers) {
    for (const auto& device : driver.listing.devices) {
      if (driver.family() == Family::nvidia && facts.mode_of(device.id).empty())
        diagnosis.notes.push_back(fmt::format("NVML does not report the compute mode of {}", device.id));
    }
  }
}

}  // namespace clrig::doctor
