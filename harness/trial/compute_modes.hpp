// Putting a trial's devices in a compute mode, for real or by emulation.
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
// With mode=current nothing is imposed, so `enforce` can only be real.
Axes normalize_mode_axes(Axes axes);

// Call before the first worker starts. Returns the mode of each device from then on; one that NVML does not
// know is in the default mode. Ends the play as unsupported if the cell's mode cannot be had.
ComputeModes impose_mode(TrialContext& context);

// Whether its real mode keeps every new process out.
bool is_closed(const TrialContext& context, const std::string& device);

// Ends the play as unsupported if others are using the device and the user has not allowed disturbing them.
// `own` is the number of the trial's processes on it.
void require_unshared(TrialContext& context, const std::string& device, const char* harm,
                      std::size_t own = 0);

}  // namespace clrig
