// Puts a trial's devices in a compute mode, through NVML or by emulation.
#pragma once

#include <array>
#include <map>

#include "harness/trial/trial_context.hpp"

namespace clrig {

enum class ComputeMode : std::uint8_t { shared, exclusive, prohibited };
constexpr auto names_of(ComputeMode /*tag*/) {
  return std::array{"default", "exclusive", "prohibited"};
}

using ComputeModes = std::map<std::string, ComputeMode>;

Axis mode_axis();
Axis enforce_axis();
// With mode=current no mode is set, so this makes `enforce` real.
Axes normalize_mode_axes(Axes axes);

// Call before the first worker starts. Returns the mode that each device then has; a device that NVML does
// not know is in the default mode. Ends the trial as unsupported if the cell's mode cannot be set.
ComputeModes impose_mode(TrialContext& context);

// Whether the device's real compute mode refuses every new process.
bool is_closed(const TrialContext& context, const std::string& device);

// Ends the trial as unsupported if other processes are using the device and the user has not allowed
// disturbing them. `harm` says what could happen to them, and `own` is the number of the trial's processes on
// the device.
void require_unshared(TrialContext& context, const std::string& device, const char* harm,
                      std::size_t own = 0);

}  // namespace clrig
