#include "harness/scenarios/scenario.hpp"

#include <algorithm>

namespace clrig {
namespace {

std::vector<Scenario (*)()>& describers() {
  static std::vector<Scenario (*)()> all;
  return all;
}

}  // namespace

std::vector<DeviceIds> on_each_device(const Axes& /*axes*/, const DeviceIds& devices) {
  std::vector<DeviceIds> cells;
  cells.reserve(devices.size());
  for (const auto& id : devices) cells.push_back({id});
  return cells;
}

std::vector<DeviceIds> on_each_with_the_rest(const Axes& /*axes*/, const DeviceIds& devices) {
  std::vector<DeviceIds> cells(devices.size(), devices);
  for (std::size_t i = 0; i < cells.size(); ++i)
    std::ranges::rotate(cells[i], std::next(cells[i].begin(), static_cast<int>(i)));
  return cells;
}

Axis workload_axis(std::string standard) {
  return choice_axis("workload", {std::move(standard)}, "The checked work that each process does");
}

RegisterScenario::RegisterScenario(Scenario (*describe)()) noexcept {
  describers().push_back(describe);
}

std::vector<Scenario> registered_scenarios() {
  std::vector<Scenario> scenarios;
  for (const auto describe : describers()) scenarios.push_back(describe());
  std::ranges::sort(scenarios, {}, &Scenario::name);
  return scenarios;
}

}  // namespace clrig
