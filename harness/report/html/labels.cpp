#include "harness/report/html/labels.hpp"

#include <fmt/format.h>

#include "harness/util/text.hpp"

namespace clrig::report {
namespace {

bool varies(const auto& by_driver, const std::string& name) {
  return by_driver.contains(name) && by_driver.at(name).size() > 1;
}

}  // namespace

Labels::Labels(const Run& run, std::size_t number) : number_(number), hosts_(count_hosts({&run, 1})) {
  for (const Trial& trial : run.trials) {
    if (by_model()) devices_[trial.device.model].emplace(trial.host, trial.device.id);
    if (belongs_to_cell(trial)) versions_[trial.driver.name].insert(trial.driver.version);
  }
  for (const Sitting& sitting : run.manifest.sittings) {
    for (const DriverRecord& driver : sitting.drivers) planted_[driver.name].insert(driver.emulated);
  }
}

std::string Labels::qualified(std::string text, const Trial& trial) const {
  if (trial.emulated && varies(planted_, trial.driver.name)) text += " with planted faults";
  return number_ > 0 ? fmt::format("{} (run {})", text, number_) : text;
}

std::string Labels::series(const Trial& trial) const {
  const std::string& name = trial.driver.name;
  return number_ > 0 || varies(versions_, name) ? driver(trial) : qualified(name, trial);
}

std::string Labels::driver(const Trial& trial) const {
  return qualified(with_version(trial.driver.name, trial.driver.version), trial);
}

DeviceName Labels::device(const Trial& trial) const {
  const auto alike = devices_.find(trial.device.model);
  if (alike == devices_.end() || trial.device.model.empty()) return trial.device;
  return {counted(alike->second.size(), "device"), trial.device.model};
}

std::string with_version(const std::string& name, const std::string& version) {
  if (version.empty() || name.ends_with('-' + version)) return name;
  const bool runs_together =
      name.find_first_of("0123456789") != std::string::npos || version.find(' ') != std::string::npos;
  return runs_together ? fmt::format("{} ({})", name, version) : name + ' ' + version;
}

}  // namespace clrig::report
