// The ids of a driver's devices, which hold from one process to the next. The worker and the layer must agree
// on them, and each has its own way to ask the driver.
#pragma once

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>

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

// Give it all of a driver's devices, in the driver's order.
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
  static std::optional<std::string> address_by(auto ask) {
    if (Uuid uuid{}; ask(CL_DEVICE_UUID_KHR, uuid) && uuid != Uuid{}) return id_of(uuid);
    cl_device_pci_bus_info_khr pci{};
    if (!ask(CL_DEVICE_PCI_BUS_INFO_KHR, pci)) return std::nullopt;
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.pci_domain, pci.pci_bus, pci.pci_device,
                       pci.pci_function);
  }

  std::map<std::string, int> seen_;
};

}  // namespace clrig
