#include "benchmarks/worker/devices.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>
#include <span>

#include "benchmarks/worker/libraries.hpp"
#include "benchmarks/worker/platform.hpp"

namespace clrig {
namespace {

template <class T>
std::optional<T> extension_info(cl_device_id device, cl_device_info name) {
  return cl::optional_info<T>(CL(clGetDeviceInfo), device, name);
}

std::string device_text(cl_device_id device, cl_device_info name) {
  return cl::text_info(CL(clGetDeviceInfo), device, name);
}

// Simulators claim every type at once, and run on the processor.
std::string type_of(cl_device_id device) {
  const auto type = device_info<cl_device_type>(device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return "cpu";
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? "gpu" : "accelerator";
}

std::optional<std::string> pci_address_of(cl_device_id device) {
  auto pci = extension_info<cl_device_pci_bus_info_khr>(device, CL_DEVICE_PCI_BUS_INFO_KHR);
  if (!pci) return std::nullopt;
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci->pci_domain, pci->pci_bus, pci->pci_device,
                     pci->pci_function);
}

std::optional<std::string> address_of(cl_device_id device) {
  const auto uuid = uuid_of(device);
  return uuid ? id_of(*uuid) : pci_address_of(device);
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  constexpr cl_device_type all = CL_DEVICE_TYPE_ALL;
  cl_uint count = 0;
  const cl_int code = cl::attempt(CL(clGetDeviceIDs), platform, all, 0U, nullptr, &count);
  if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0)) return {};
  if (code != CL_SUCCESS) cl::fail("clGetDeviceIDs", code);
  std::vector<cl_device_id> devices(count);
  cl::call(CL(clGetDeviceIDs), platform, all, count, devices.data(), nullptr);
  return devices;
}

const FoundDevice& with_id(const std::vector<FoundDevice>& devices, const std::string& id) {
  const auto found = std::ranges::find(devices, id, &FoundDevice::id);
  if (found != devices.end()) return *found;
  throw WorkFailed(
      Outcome::fallback, "other-device",
      fmt::format("asked for device {} but the driver offers {} in its place", id, devices[0].id));
}

}  // namespace

std::vector<cl_context_properties> context_properties(const FoundDevice& device) {
  std::vector all{cl_context_properties{CL_CONTEXT_PLATFORM},
                  reinterpret_cast<cl_context_properties>(device.platform)};
  std::ranges::copy(device.properties, std::back_inserter(all));
  all.push_back(0);
  return all;
}

std::optional<Uuid> uuid_of(cl_device_id device) {
  const auto uuid = extension_info<Uuid>(device, CL_DEVICE_UUID_KHR);
  return uuid == Uuid{} ? std::nullopt : uuid;
}

std::string id_of(const Uuid& uuid) {
  const auto part = [&](std::size_t from, std::size_t size) {
    return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(from, size), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

std::vector<FoundDevice> devices_on(const std::vector<cl_platform_id>& platforms) {
  progress().enter(Phase::device);
  std::vector<FoundDevice> found;
  std::map<std::string, int> seen;
  for (auto* platform : platforms) {
    for (auto* device : devices_of(platform)) {
      const std::string type = type_of(device);
      // Drivers invent a processor's UUID, each its own, and it must have one id under all of them.
      std::string id = type == "cpu" ? type : address_of(device).value_or(type);
      if (const int earlier = seen[id]++; earlier > 0) id += fmt::format(".{}", earlier);
      found.push_back({platform, device, type == "cpu", id});
    }
  }
  return found;
}

Device describe(const FoundDevice& device) {
  const std::string name = device_text(device.handle, CL_DEVICE_NAME);
  return {
      .id = device.id,
      .model = name,
      .name = name,
      .type = type_of(device.handle),
      .vendor = device_text(device.handle, CL_DEVICE_VENDOR),
      .compute_units = device_info<cl_int>(device.handle, CL_DEVICE_MAX_COMPUTE_UNITS),
      .clock_mhz = device_info<cl_int>(device.handle, CL_DEVICE_MAX_CLOCK_FREQUENCY),
      .memory_mib =
          static_cast<double>(device_info<cl_ulong>(device.handle, CL_DEVICE_GLOBAL_MEM_SIZE)) / mib,
  };
}

std::string extensions_of(const FoundDevice& device) {
  return device_text(device.handle, CL_DEVICE_EXTENSIONS);
}

bool has_extension(const std::string& list, const std::string& extension) {
  return std::ranges::count(split(list, ' '), extension) > 0;
}

Listing list_devices(const Pin& pin) {
  const auto pinned = open_platforms(pin);
  Listing listing{.build_id = pinned.build_id,
                  .loader = library_holding(::dlsym(RTLD_NEXT, "clGetPlatformIDs"))};
  if (pinned.platforms.empty()) return listing;

  listing.platform =
      cl::text_info(CL(clGetPlatformInfo), pinned.platforms[0], cl_platform_info{CL_PLATFORM_VERSION});
  for (const auto& device : devices_on(pinned.platforms)) {
    if (listing.devices.empty()) listing.version = device_text(device.handle, CL_DRIVER_VERSION);
    listing.devices.push_back(describe(device));
  }
  return listing;
}

FoundDevice find_device(const Pin& pin, const std::string& id, const ContextShape& context) {
  const auto pinned = open_platforms(pin);
  if (pinned.platforms.empty()) cl::fail("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR);
  const auto devices = devices_on(pinned.platforms);
  if (devices.empty()) cl::fail("clGetDeviceIDs", CL_DEVICE_NOT_FOUND);

  FoundDevice device = with_id(devices, id);
  device.twice = context.twice;
  for (const auto& other : context.companions) {
    const FoundDevice& companion = with_id(devices, other);
    if (companion.platform != device.platform) {
      throw WorkFailed(
          Outcome::unsupported,
          fmt::format("{} and {} are on different platforms, so no context spans both", id, other));
    }
    device.companions.push_back(companion.handle);
  }
  return device;
}

}  // namespace clrig
