// Gives devices ids that are the same in every process. The worker and the layer must agree on them, but
// query the driver in different ways.
#pragma once

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/os/system.hpp"

namespace clrig {

using Uuid = std::array<std::uint8_t, CL_UUID_SIZE_KHR>;

// In the form that NVML and nvidia-smi use.
inline std::string id_of(const Uuid& uuid) {
  const auto part = [&](std::size_t from, std::size_t size) {
    return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(from, size), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

// Simulators claim every type at once, and run on the processor.
inline std::string type_name(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return "cpu";
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? "gpu" : "accelerator";
}

// Call next() for each of a driver's devices, in the driver's order.
class DeviceNamer {
 public:
  // `ask(name, value)` is clGetDeviceInfo for that device, and returns whether it succeeded.
  std::string next(cl_device_type type, auto ask) {
    std::string id = type_name(type);
    // Drivers invent a processor's UUID, each its own, and it must have one id under all of them.
    if (id != "cpu") id = address_by(ask).value_or(id);
    const int earlier = seen_[id]++;
    return earlier > 0 ? fmt::format("{}.{}", id, earlier) : id;
  }

 private:
  static constexpr cl_uint nvidia_vendor_id = 0x10de;

  // NVML and schedulers know NVIDIA's cards by UUID. Other cards have several drivers, which agree only on
  // the PCI address.
  static std::optional<std::string> address_by(auto ask) {
    Uuid uuid{};
    const bool has_uuid = ask(CL_DEVICE_UUID_KHR, uuid) && uuid != Uuid{};
    cl_uint vendor = 0;
    if (has_uuid && ask(CL_DEVICE_VENDOR_ID, vendor) && vendor == nvidia_vendor_id) return id_of(uuid);
    if (auto address = pci_address_by(ask)) return address;
    return has_uuid ? std::optional(id_of(uuid)) : std::nullopt;
  }

  static std::optional<std::string> pci_address_by(auto ask) {
    // All zeros is the host bridge, and so stands for no address.
    if (cl_device_pci_bus_info_khr pci{};
        ask(CL_DEVICE_PCI_BUS_INFO_KHR, pci) &&
        (pci.pci_domain | pci.pci_bus | pci.pci_device | pci.pci_function) != 0) {
      return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.pci_domain, pci.pci_bus, pci.pci_device,
                         pci.pci_function);
    }
    // The layout of cl_device_topology_amd, which older headers lack.
    struct {
      cl_uint type;
      std::array<std::uint8_t, 17> unused;
      std::uint8_t bus, device, function;
    } topology{};
    constexpr cl_uint pcie = 1;
    if (!ask(CL_DEVICE_TOPOLOGY_AMD, topology) || topology.type != pcie) return std::nullopt;
    return with_amd_domain(
        fmt::format(":{:02x}:{:02x}.{:x}", topology.bus, topology.device, topology.function));
  }

  // AMD's query leaves out the PCI domain. Where sysfs does not settle it, it is taken to be 0.
  static std::string with_amd_domain(const std::string& rest) {
    std::vector<std::string> matches;
    std::error_code error;
    for (fs::directory_iterator entry("/sys/bus/pci/devices", error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string address = entry->path().filename().string();
      if (address.ends_with(rest) && read_file(entry->path() / "vendor") == "0x1002\n")
        matches.push_back(address);
    }
    return matches.size() == 1 ? matches[0] : "0000" + rest;
  }

  std::map<std::string, int> seen_;
};

}  // namespace clrig
