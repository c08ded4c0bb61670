#include "harness/trial/compute_modes.hpp"

#include <fmt/format.h>

#include "harness/os/files.hpp"
#include "harness/trial/worker_usage.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// The device's compute mode, as NVML names it.
std::optional<std::string> real_mode_of(const std::vector<GpuSample>& samples, const std::string& device) {
  const GpuSample* sample = sample_for(samples, device);
  return sample != nullptr ? sample->facts.compute_mode : std::nullopt;
}

// The only other name that NVML gives is the retired exclusive-thread mode.
ComputeMode mode_named(const std::string& name) {
  return from_name<ComputeMode>(name).value_or(ComputeMode::exclusive);
}

void emulate(TrialContext& context, ComputeMode mode) {
  context.trial().emulated = true;
  context.driver() = context.driver().with_layer();
  std::string& faults = context.driver().environment[faults_variable];
  if (mode == ComputeMode::exclusive) faults += " clCreateContext:exclusive";
  if (mode == ComputeMode::prohibited) faults += " clCreateContext:error=-2 clCreateContextFromType:error=-2";
}

// Ends the trial unless the device's mode may be changed. No mode is changed until every device has passed
// this.
void check_may_change(TrialContext& context, const std::string& device, const std::string& wanted) {
  const auto before = real_mode_of(context.idle_gpus(), device);
  if (!before) context.unsupported("NVML cannot set a compute mode on {}; use enforce=emulated", device);
  if (this_system == System::windows)
    context.unsupported("clrig changes a compute mode only on Linux; use enforce=emulated");
  if (!context.config().permissions.device_changes) {
    context.unsupported(
        "{} is in {} mode; changing that to {} needs --allow-device-changes and root, or use "
        "enforce=emulated",
        device, *before, wanted);
  }
  if (!context.config().permissions.shared_gpu && !sample_for(context.idle_gpus(), device)->users) {
    context.unsupported("NVML does not list the processes on {}; pass --allow-shared-gpu to run anyway",
                        device);
  }
  require_unshared(context, device, "a change of mode could lock them out of the device");

  // Without the lock, one clrig could take another's temporary mode for the mode to restore.
  if (!context.process_set().hold_lock(lock_file("mode-" + stable_hash(device))) ||
      real_mode_of(context.gpus().sample(), device) != before) {
    context.unsupported("another process is changing the compute mode of {}", device);
  }
}

void change(TrialContext& context, const std::string& device, const std::string& wanted) {
  const std::string before = real_mode_of(context.idle_gpus(), device).value_or("");
  // The supervisor is told first, so that there is no moment at which a kill would leave the mode changed.
  const std::string tool = helper_program("clrig-compute-mode").string();
  context.process_set().undo_at_end(
      {{tool, device, before}, unpinned_environment()},
      fmt::format("could not put {} back in {} mode; do so with nvidia-smi -c", device, before));
  const ChildProcess& setter =
      context.process_set().start({{tool, device, wanted}, unpinned_environment(), false});
  context.wait([&] { return setter.is_done(); }, Clock::now() + ticks(context.config().hang_after));
  if (real_mode_of(context.gpus().sample(), device) != wanted) {
    context.unsupported("could not put {} in {} mode: {}", device, wanted,
                        setter.output().empty() ? "NVML does not show the change" : trim(setter.output()));
  }
}

}  // namespace

Axis mode_axis() {
  return choice_axis("mode", {"current", "default", "exclusive", "prohibited"},
                     "The devices' compute mode; current leaves it alone");
}

Axis enforce_axis() {
  return choice_axis(
      "enforce", {"emulated", "real"},
      "Whether clrig's layer imitates the mode, or NVML sets it (needs --allow-device-changes)");
}

Axes normalize_mode_axes(Axes axes) {
  if (text_at(axes, "mode") == "current") axes["enforce"] = std::string("real");
  return axes;
}

ComputeModes impose_mode(TrialContext& context) {
  const std::string& wanted = text_at(context.axes(), "mode");
  const bool emulated = text_at(context.axes(), "enforce") == "emulated";
  ComputeModes modes;
  std::vector<std::string> to_change;
  for (const auto& device : context.config().devices) {
    const std::string real = real_mode_of(context.idle_gpus(), device.id).value_or("default");
    modes[device.id] = mode_named(wanted == "current" ? real : wanted);
    if (emulated && real != "default") {
      context.unsupported("{} is really in {} mode, which no layer can hide; use mode=current", device.id,
                          real);
    }
    if (!emulated && wanted != "current" && wanted != real) {
      check_may_change(context, device.id, wanted);
      to_change.push_back(device.id);
    }
    if (!emulated && modes[device.id] == ComputeMode::exclusive && other_users_on(context, device.id) > 0) {
      context.unsupported("another process holds {}, so in exclusive mode every new one is refused",
                          device.id);
    }
  }
  for (const auto& device : to_change) change(context, device, wanted);
  if (emulated) emulate(context, mode_named(wanted));
  return modes;
}

bool is_closed(const TrialContext& context, const std::string& device) {
  const ComputeMode mode = mode_named(real_mode_of(context.idle_gpus(), device).value_or("default"));
  return mode == ComputeMode::prohibited ||
         (mode == ComputeMode::exclusive && other_users_on(context, device) > 0);
}

void require_unshared(TrialContext& context, const std::string& device, const char* harm, std::size_t own) {
  if (context.config().permissions.shared_gpu) return;
  const auto users = [&] { return users_on(context.gpus().sample(), device).size(); };
  if (users() <= own) return;
  // NVML may go on listing a process for a moment after it has gone.
  context.wait_until(Clock::now() + std::chrono::milliseconds(500));
  if (const std::size_t now = users(); now > own) {
    context.unsupported("other processes are using {} ({}), and {}; pass --allow-shared-gpu to run anyway",
                        device, counted(now - own, "user"), harm);
  }
}

}  // namespace clrig
