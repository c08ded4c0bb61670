
#include <fmt/format.h>

#include <algorithm>

#include "harness/scenarios/host/checks.hpp"
#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig {
namespace {

std::string library_stem(const PinnedDriver& driver) {
  const std::string file = fs::path(driver.pin.library).filename().string();
  return file.substr(0, file.find(".so"));
}

// The other drivers, best first. Another implementation is preferred to another version of this one, which
// few hosts have side by side. A driver for the same device is preferred to one for a device that the user
// may not have chosen.
std::vector<OtherDriver> candidates_for(const TrialConfig& config) {
  std::vector<OtherDriver> others = config.others;
  std::erase_if(others, [&](const OtherDriver& other) { return other.is_same_build_as(config.driver); });
  std::ranges::stable_sort(others, {}, [&](const OtherDriver& other) {
    return std::pair(library_stem(other.pinned) == library_stem(config.driver),
                     !contains(other.devices, config.devices.front().id));
  });
  return others;
}

std::string device_of(const OtherDriver& other, const TrialConfig& config) {
  const std::string& own = config.devices.front().id;
  return contains(other.devices, own) ? own : other.devices.front();
}

bool works_alone(const OtherDriver& other, TrialConfig config) {
  config.devices = {{device_of(other, config)}};
  config.driver = other.pinned;
  return TrialContext::run_trial(config, [](TrialContext& context) {
           run_one_worker(context);
         }).trial.outcome == Outcome::pass;
}

TrialResult beside(const OtherDriver& other, const TrialConfig& config) {
  const Axes arguments{{"other_library", other.pinned.pin.library},
                       {"other_device", device_of(other, config)}};
  std::string step = "the other driver's first use, with this driver only loaded";
  TrialResult result = TrialContext::run_trial(config, [&](TrialContext& context) {
    // Two compilers clash only if both have something to compile.
    use_cold_caches(context);
    context.driver().offer_too(other.pinned, context.process_set().scratch() / "vendors");
    context.trace_libraries();
    Worker& worker = context.start_idle();
    context.probe({&worker}, "other-driver-arrives", arguments);
    step = "this driver's first use, after the other's";
    context.prepare(worker);
    context.await<Ready>(worker);
    step = "the other driver's next use, after this driver's first";
    context.probe({&worker}, "other-driver-departs");
    step = "this driver's next use, or the end of the process";
    context.step({&worker});
    context.finish({&worker});
  });
  result.trial.facts[other_driver_fact] = other.title();
  if (library_stem(other.pinned) == library_stem(config.driver))
    result.trial.basis = relied_on("These are two builds of one library, which share their names.").basis;
  if (is_failure(result.trial.outcome))
    add_diagnosis(fmt::format("Beside {}, which works alone, the failure came in {}. Either may be at fault.",
                              other.title(), step),
                  result);
  return result;
}

}  // namespace

TrialResult try_second_driver(const TrialConfig& config) {
  for (const OtherDriver& other : candidates_for(config)) {
    if (works_alone(other, config))
      return checked_against_control(beside(other, config), config, "a second driver");
  }
  return unsupported_trial(config,
                           fmt::format("this needs a second driver that works; {}", other_driver_advice));
}

}  // namespace clrig
