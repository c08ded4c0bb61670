#include "harness/trial/compute_modes.hpp"

#include <fmt/format.h>

#include "harness/trial/worker_usage.hpp"
#include "harness/os/files.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// As NVML names it.
std::optional<std::string> real_mode_of(const std::vector<GpuSample>& samples, const std::string& device) {
  const GpuSample* sample = sample_for(samples, device);
  return sample != nullptr ? sample->facts.compute_mode : std::nullopt;
}

// The name that is left is the retired exclusive-thread.
Mode mode_named(const std::string& name) {
  return from_name<Mode>(name).value_or(Mode::exclusive);
}

void emulate(Stage& stage, Mode mode) {
  stage.trial().emulated = true;
  stage.driver() = stage.driver().with_layer();
  std::string& faults = stage.driver().environment[faults_variable];
  if (mode == Mode::exclusive) faults += " clCreateContext:exclusive";
  if (mode == Mode::prohibited) faults += " clCreateContext:error=-2 clCreateContextFromType:error=-2";
}

// Nothing is changed until every device has passed this.
void check_may_change(Stage& stage, const std::string& device, const std::string& wanted) {
  const auto before = real_mode_of(stage.idle_gpus(), device);
  if (!before)
    stage.unsupported(fmt::format("NVML cannot set a compute mode on {}; use enforce=emulated", device));
  if (!stage.setting().permissions.device_changes) {
    stage.unsupported(
        fmt::format("{} is in {} mode; changing that to {} needs --allow-device-changes and root, or use "
                    "enforce=emulated",
                    device, *before, wanted));
  }
  if (!stage.setting().permissions.shared_gpu && !sample_for(stage.idle_gpus(), device)->users) {
    stage.unsupported(
        fmt::format("NVML will not tell who is using {}; --allow-shared-gpu goes on regardless", device));
  }
  require_unshared(stage, device, "a change of mode could lock them out");

  // Or one clrig could take another's temporary mode for the one to put back.
  if (!stage.crew().hold_lock(lock_file("mode-" + stable_hash(device))) ||
      real_mode_of(stage.gpus().sample(), device) != before) {
    stage.unsupported(fmt::format("something else is changing the mode of {}", device));
  }
}

void change(Stage& stage, const std::string& device, const std::string& wanted) {
  const std::string before = real_mode_of(stage.idle_gpus(), device).value_or("");
  // The keeper is told first, so that there is no moment at which a kill would leave the mode changed.
  const std::string tool = own_file("libexec/clrig/clrig-compute-mode");
  stage.crew().undo_at_end(
      {{tool, device, before}, unpinned_environment()},
      fmt::format("could not put {} back in {} mode; do so with nvidia-smi -c", device, before));
  const Participant& setter = stage.crew().start({{tool, device, wanted}, unpinned_environment(), false});
  stage.wait([&] { return setter.is_done(); }, Clock::now() + ticks(stage.setting().hang_after));
  if (real_mode_of(stage.gpus().sample(), device) != wanted) {
    stage.unsupported(
        fmt::format("could not put {} in {} mode: {}", device, wanted,
                    setter.output().empty() ? "NVML does not show the change" : trim(setter.output())));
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

Axes settle_mode(Axes axes) {
  if (text_at(axes, "mode") == "current") axes["enforce"] = std::string("real");
  return axes;
}

Modes impose_mode(Stage& stage) {
  const std::string& wanted = text_at(stage.axes(), "mode");
  const bool emulated = text_at(stage.axes(), "enforce") == "emulated";
  Modes modes;
  std::vector<std::string> to_change;
  for (const auto& device : stage.setting().devices) {
    const std::string real = real_mode_of(stage.idle_gpus(), device.id).value_or("default");
    modes[device.id] = mode_named(wanted == "current" ? real : wanted);
    if (emulated && real != "default") {
      stage.unsupported(
          fmt::format("{} is really in {} mode, which no layer can hide; use mode=current", device.id, real));
    }
    if (!emulated && wanted != "current" && wanted != real) {
      check_may_change(stage, device.id, wanted);
      to_change.push_back(device.id);
    }
    if (!emulated && modes[device.id] == Mode::exclusive && strangers_on(stage, device.id) > 0) {
      stage.unsupported(
          fmt::format("another process holds {}, so in exclusive mode every new one is refused", device.id));
    }
  }
  for (const auto& device : to_change) change(stage, device, wanted);
  if (emulated) emulate(stage, mode_named(wanted));
  return modes;
}

bool is_closed(const Stage& stage, const std::string& device) {
  const Mode mode = mode_named(real_mode_of(stage.idle_gpus(), device).value_or("default"));
  return mode == Mode::prohibited || (mode == Mode::exclusive && strangers_on(stage, device) > 0);
}

void require_unshared(Stage& stage, const std::string& device, const char* harm, std::size_t own) {
  if (stage.setting().permissions.shared_gpu) return;
  const auto users = [&] { return users_on(stage.gpus().sample(), device).size(); };
  if (users() <= own) return;
  // NVML may go on listing a process for a moment after it has gone.
  stage.wait_until(Clock::now() + std::chrono::milliseconds(500));
  if (const std::size_t now = users(); now > own) {
    stage.unsupported(
        fmt::format("others are using {} ({} in NVML), and {}; --allow-shared-gpu goes on regardless", device,
                    counted(now - own, "user"), harm));
  }
}

}  // namespace clrig
