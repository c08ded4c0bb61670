// Keeps the clrigs of one host from using a device while another measures it.
#pragma once

#include <functional>
#include <set>

#include "harness/os/posix.hpp"
#include "harness/protocol/devices.hpp"

namespace clrig {

using DeviceLock = std::vector<Descriptor>;

// Waits until no other clrig has any of these devices. `tell` hears of a wait, and of a lock that cannot be
// made, which is no reason to refuse. Throws Interrupted.
DeviceLock lock_devices(const std::set<std::string>& ids,
                        const std::function<void(const std::string&)>& tell);

// For a short use that measures nothing, so several may overlap. Absent if one is being measured.
std::optional<DeviceLock> visit_devices(const std::vector<Device>& devices);

}  // namespace clrig
