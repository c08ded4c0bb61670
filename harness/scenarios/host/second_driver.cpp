#include "harness/scenarios/host/second_driver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig {
namespace {

std::string library_stem(const PinnedDriver& driver) {
  const std::string file = fs::path(driver.pin.library).filename();
  return file.substr(0, file.find(".so"));
}

// Another implementation before another version of this one, which few hosts have side by side. One on the
// same device before one on another, which the user may not have chosen.
std::vector<OtherDriver> candidates_for(const Setting& setting) {
  std::vector<OtherDriver> others = setting.others;
  std::erase_if(others, [&](const OtherDriver& other) { return other.is_same_build_as(setting.driver); });
  std::ranges::stable_sort(others, {}, [&](const OtherDriver& other) {
    return std::pair(library_stem(other.pinned) == library_stem(setting.driver),
                     std::ranges::count(other.devices, setting.devices.front().id) == 0);
  });
  return others;
}

std::string device_of(const OtherDriver& other, const Setting& setting) {
  const std::string& own = setting.devices.front().id;
  return std::ranges::count(other.devices, own) > 0 ? own : other.devices.front();
}

bool works_alone(const OtherDriver& other, Setting setting) {
  setting.devices = {{device_of(other, setting)}};
  setting.driver = other.pinned;
  return Stage::perform(setting, [](Stage& stage) { work_alone(stage); }).trial.outcome == Outcome::pass;
}

Recording beside(const OtherDriver& other, const Setting& setting) {
  const Axes arguments{{"other_library", other.pinned.pin.library},
                       {"other_device", device_of(other, setting)}};
  std::string turn = "the other's first use, with this one only loaded";
  Recording recording = Stage::perform(setting, [&](Stage& stage) {
    // Two compilers clash only if both have something to compile.
    use_cold_caches(stage);
    stage.driver().offer_too(other.pinned, stage.crew().scratch() / "vendors");
    stage.trace_libraries();
    Worker& worker = stage.start_idle(setting.worker, setting.devices.front().id);
    stage.probe({&worker}, "other-driver-arrives", arguments);
    turn = "this one's first use, after the other's";
    stage.prepare(worker);
    stage.await<Ready>(worker);
    turn = "the other's next use, after this one's first";
    stage.probe({&worker}, "other-driver-departs");
    turn = "this one's next use, or the end of the process";
    stage.step({&worker});
    stage.finish({&worker});
  });
  recording.trial.facts[other_driver_fact] = other.title();
  if (library_stem(other.pinned) == library_stem(setting.driver))
    recording.trial.basis = relied_on("These are two builds of one library, which share their names.").basis;
  if (is_failure(recording.trial.outcome))
    add_diagnosis(fmt::format("Beside {}, which works alone, the failure came in {}. Either may be at fault.",
                              other.title(), turn),
                  recording);
  return recording;
}

}  // namespace

Recording try_second_driver(const Setting& setting) {
  for (const OtherDriver& other : candidates_for(setting)) {
    if (works_alone(other, setting))
      return checked_against_control(beside(other, setting), setting, "a second driver");
  }
  return decline(setting, fmt::format("it takes a second driver that works; {}", other_driver_advice));
}

}  // namespace clrig
