#include "harness/diff/side.hpp"

#include "harness/runner/trial_text.hpp"
#include "harness/trial/programs.hpp"
#include "harness/util/errors.hpp"

namespace clrig::diff {

std::string Side::title() const {
  return labelled(origin.driver, origin.emulated);
}

Side side_of(const DriverSet& drivers, const std::string& driver, const Words& selectors,
             const std::string& preferred_device) {
  const DriverRecord& record = *find_by(drivers.drivers(), driver, &DriverRecord::name);
  if (record.devices.empty()) {
    throw std::runtime_error(
        fmt::format("driver {}: listing devices: {}", driver,
                    describe_failure(record.outcome, record.failure.value_or(Failure{}))));
  }
  const auto chosen = filtered(record.devices, [&](const Device& device) {
    return selectors.empty() || std::ranges::any_of(selectors, [&](const std::string& selector) {
             return selects(selector, device);
           });
  });
  if (chosen.empty()) {
    throw UsageError(
        "--device: nothing matches under driver {}, whose devices are: {}. Repeat --device to choose one for "
        "each driver",
        driver, join(map_to_vector(record.devices, &Device::id)));
  }
  const Device* preferred = find_by(chosen, preferred_device, &Device::id);
  const Device& device = preferred != nullptr ? *preferred : chosen.front();
  return {drivers.config_for(driver, {device.id}),
          {driver, record.version, device.id, device.model, record.emulated}};
}

TrialResult run_program(const Side& side, const Command& command, const Environment& variables) {
  TrialConfig config = side.config;
  config.driver = config.driver.with_layer();
  for (const auto& [name, value] : variables) config.driver.environment[name] = value;
  config.command = with_programs_found(command);
  config.axes = {{"workload", std::string(command_workload)}};
  std::string output;
  TrialResult result = TrialContext::run_trial(config, [&](TrialContext& context) {
    const Worker& worker = context.start_worker(context.device(), {.execution_mode = ExecutionMode::test});
    context.await<Ready>(worker);
    output = worker.process->output();
  });
  result.evidence.try_emplace("output.txt", output);
  return result;
}

}  // namespace clrig::diff
