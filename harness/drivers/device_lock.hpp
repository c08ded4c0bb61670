// Locks that keep one clrig process from using a device while another measures it.
#pragma once

#include <functional>
#include <set>

#include "harness/os/system.hpp"
#include "harness/protocol/devices.hpp"

namespace clrig {

using DeviceLock = std::vector<Descriptor>;

// Waits until no other clrig holds any of these devices. `tell` is given a message when it must wait, and
// when a lock cannot be made, which is not an error. Throws Interrupted.
DeviceLock lock_devices(const std::set<std::string>& ids,
                        const std::function<void(const std::string&)>& tell);

// Takes shared locks, for a short use that measures nothing. Absent if another clrig is measuring one of the
// devices.
std::optional<DeviceLock> visit_devices(const std::vector<Device>& devices);

}  // namespace clrig
