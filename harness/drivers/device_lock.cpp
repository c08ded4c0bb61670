#include "harness/drivers/device_lock.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <map>

#include "harness/os/files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/os/lock_file.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// cpu and cpu.1 are one processor, and 0000:03:00.0 and 0000:03:00.0.1 are parts of one card.
std::string hardware_of(const std::string& id) {
  if (is_cpu_id(id)) return "cpu";
  const bool is_pci_address = contains(id, ':');
  return is_pci_address ? id.substr(0, id.find('.', id.find('.') + 1)) : id;
}

// Keyed by hardware_of().
std::map<std::string, fs::path> device_lock_files(const std::set<std::string>& ids) {
  const auto folder = environment_variable("CLRIG_DEVICE_LOCKS");
  std::map<std::string, fs::path> files;
  for (const auto& id : ids) {
    const std::string hardware = hardware_of(id);
    const fs::path usual = lock_file("device-" + stable_hash(hardware));
    files[hardware] = folder ? *folder / usual.filename() : usual;
  }
  return files;
}

}  // namespace

DeviceLock lock_devices(const std::set<std::string>& ids,
                        const std::function<void(const std::string&)>& tell) {
  DeviceLock device_lock;
  // Always in the same order, so that two clrig processes cannot deadlock.
  for (const auto& [hardware, file] : device_lock_files(ids)) {
    Descriptor lock = try_lock(file);
    for (bool told = false; !lock && errno == EWOULDBLOCK; told = true) {
      if (!told)
        tell(
            fmt::format("Waiting for another clrig to finish with {}; it holds {}", hardware, file.string()));
      sleep_for(std::chrono::milliseconds(200));
      lock = try_lock(file);
    }
    if (!lock) {
      const char* reason = std::strerror(errno);
      tell(
          fmt::format("Another clrig could use {} during this run: cannot lock {}: {}. Set "
                      "CLRIG_DEVICE_LOCKS to a writable folder",
                      hardware, file.string(), reason));
    }
    device_lock.push_back(std::move(lock));
  }
  return device_lock;
}

std::optional<DeviceLock> visit_devices(const std::vector<Device>& devices) {
  std::set<std::string> ids;
  for (const Device& device : devices) ids.insert(device.id);
  DeviceLock device_lock;
  for (const auto& entry : device_lock_files(ids)) {
    Descriptor lock = try_lock(entry.second, Lockers::many);
    if (!lock && errno == EWOULDBLOCK) return std::nullopt;
    device_lock.push_back(std::move(lock));
  }
  return device_lock;
}

}  // namespace clrig
