#include "harness/fleet/census.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace clrig::fleet {
namespace {

// Files cells into cohorts, units and heats.
class Registrar {
 public:
  explicit Registrar(Census& census) : census_(&census) {}

  void add(const CellTrials& cell, const Run& run) {
    const Trial& trial = cell.first();
    const std::size_t number = index_in(cohorts_, {trial.driver.name, cell.models()}, census_->cohorts);
    Cohort& cohort = census_->cohorts[number];
    cohort.driver = trial.driver.name;
    cohort.model = cell.models();

    const Place place{trial.host, cell.device_ids()};
    const std::size_t unit_number = index_in(units_, {number, place}, cohort.units);
    Unit& unit = cohort.units[unit_number];
    unit.place = place;
    unit.emulated = unit.emulated || std::ranges::any_of(cell.trials, &Trial::emulated);
    std::ranges::copy(cell.trials, std::back_inserter(unit.all.trials));

    const std::size_t heat_number =
        index_in(heats_, {number, case_title(trial.scenario, trial.axes)}, cohort.heats);
    Heat& heat = cohort.heats[heat_number];
    heat.run = &run;
    Entrant& entrant = heat.entrants[index_in(entrants_, {number, heat_number, unit_number}, heat.entrants)];
    entrant.unit = unit_number;
    std::ranges::copy(cell.trials, std::back_inserter(entrant.cell.trials));
  }

 private:
  template <class Key>
  static std::size_t index_in(std::map<Key, std::size_t>& index, Key key, auto& items) {
    const auto [found, is_new] = index.try_emplace(std::move(key), items.size());
    if (is_new) items.emplace_back();
    return found->second;
  }

  Census* census_;
  std::map<std::pair<std::string, std::string>, std::size_t> cohorts_;
  std::map<std::pair<std::size_t, Place>, std::size_t> units_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> heats_;
  std::map<std::array<std::size_t, 3>, std::size_t> entrants_;
};

}  // namespace

const DriverRecord* Node::driver(const std::string& name) const {
  for (const Sitting* sitting : std::views::reverse(sittings)) {
    const auto found = std::ranges::find(sitting->drivers, name, &DriverRecord::name);
    if (found != sitting->drivers.end()) return &*found;
  }
  return nullptr;
}

Census census_of(std::span<const Run> runs) {
  Census census;
  Registrar registrar(census);
  std::unordered_set<std::string> seen;
  // Ids alone repeat whenever a node runs a plan again.
  const auto is_copy = [&](const Trial& trial) {
    return runs.size() > 1 && !trial.id.empty() &&
           !seen.insert(fmt::format("{} {} {} {}", trial.host, trial.id, trial.started, trial.duration_s))
                .second;
  };
  for (const Run& run : runs) {
    for (const Sitting& sitting : run.manifest.sittings)
      census.nodes[sitting.host.name].sittings.push_back(&sitting);
    std::vector<const Trial*> trials;
    for (const Trial* record : run.records()) {
      if (!is_copy(*record))
        (belongs_to_cell(*record) ? trials : census.nodes[record->host].incidents).push_back(record);
    }
    census.trials += trials.size();
    for (const CellTrials& cell : group_by_cell(trials)) {
      census.nodes.try_emplace(cell.first().host);
      registrar.add(cell, run);
    }
  }
  for (auto& [host, node] : census.nodes) std::ranges::stable_sort(node.sittings, {}, &Sitting::started);
  return census;
}

void Notebook::name(const Cohort& cohort, const Unit& unit, Finding finding) {
  Named& entry = named[unit.place];
  entry.host = unit.place.first;
  entry.device = {unit.place.second, cohort.model};
  finding.driver = cohort.driver;
  finding.emulated = unit.emulated;
  entry.emulated = entry.emulated || finding.emulated;
  entry.findings.push_back(std::move(finding));
}

void Notebook::name(const std::string& host, Finding finding) {
  Named& entry = named[{host, ""}];
  entry.host = host;
  entry.emulated = entry.emulated || finding.emulated;
  entry.findings.push_back(std::move(finding));
}

}  // namespace clrig::fleet
