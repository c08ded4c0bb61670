#include "harness/analysis/compare/hosts.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {

std::size_t count_hosts(std::span<const Run> runs) {
  std::set<std::string_view> hosts;
  for (const Run& run : runs) {
    for (const Sitting& sitting : run.manifest.sittings) hosts.insert(sitting.host.name);
    for (const Trial& trial : run.trials) hosts.insert(trial.host);
  }
  return hosts.size();
}

std::vector<CellTrials> group_by_model(const std::vector<const Trial*>& trials) {
  const auto key_of = [](const CellTrials& cell) {
    const Trial& trial = cell.first();
    Axes others = trial.axes;
    const auto processes = others.extract("processes");
    return std::tuple(trial.scenario, work_in(others), trial.device.model, others,
                      processes ? processes.mapped() : Value{}, cell.models(), trial.driver.name,
                      trial.driver.version, cell.is_emulated());
  };
  std::map<decltype(key_of({})), CellTrials> by_key;
  for (const CellTrials& cell : group_by_cell(trials)) append_all(by_key[key_of(cell)].trials, cell.trials);
  return map_values(std::move(by_key));
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names);
  const auto some = std::span(names).first(most);
  return fmt::format("{} and {} more", join({some.begin(), some.end()}), names.size() - most);
}

std::string hosts_of(const std::vector<const Trial*>& trials, std::size_t most) {
  std::set<std::string> hosts;
  for (const Trial* trial : trials) hosts.insert(trial->host);
  return printable(some_of({hosts.begin(), hosts.end()}, most));
}

}  // namespace clrig
