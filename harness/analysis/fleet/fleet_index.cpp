#include "harness/analysis/fleet/fleet_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace clrig::fleet {
namespace {

// A cell, or the part of one that had the same inputs.
struct FleetCell {
  const Run* run;
  CellTrials cell;
  Place place;
  std::string model;
  std::string title;
  Inputs inputs;
};

// A driver's upgrade may rename a device. One that has had several names goes by that which most devices have
// had, so that it stays among its peers.
void unify_models(std::vector<FleetCell>& cells) {
  using Device = std::pair<std::string, Place>;
  const auto device_of = [](const FleetCell& one) { return Device(one.cell.first().driver.name, one.place); };
  // The driver's version, by the name that it gave.
  std::map<Device, std::map<std::string, std::string>> names;
  std::map<std::string, std::size_t> devices_named;
  for (const FleetCell& one : cells) {
    if (names[device_of(one)].try_emplace(one.model, one.cell.first().driver.version).second)
      ++devices_named[one.model];
  }
  for (FleetCell& one : cells) {
    const bool has_uuid = one.place.second.starts_with("GPU-");
    for (const auto& [model, version] : names.at(device_of(one))) {
      // Under one version, a new name for the same place in a host is a new card.
      if (!has_uuid && version == one.cell.first().driver.version) continue;
      if (std::tie(devices_named[model], model) > std::tie(devices_named[one.model], one.model))
        one.model = model;
    }
  }
}

// What a cell did not record is taken to be what most cells of its case did.
void complete_inputs(std::vector<FleetCell>& cells) {
  std::map<std::string_view, std::map<Inputs, std::size_t>> counts;
  for (const FleetCell& one : cells) ++counts[one.title][one.inputs];
  std::map<std::string_view, Inputs> usual;
  for (const auto& [title, by_inputs] : counts) {
    std::multimap<std::size_t, const Inputs*, std::greater<>> commonest;
    for (const auto& [inputs, count] : by_inputs) commonest.emplace(count, &inputs);
    for (const auto& entry : commonest) usual[title].fill_from(*entry.second);
  }
  for (FleetCell& one : cells) one.inputs.fill_from(usual.at(one.title));
}

// Files cells into cohorts, units and heats.
class Registrar {
 public:
  explicit Registrar(Census& census) : census_(&census) {}

  void add(const FleetCell& entry) {
    const auto& [run, cell, place, model, title, inputs] = entry;
    const Trial& trial = cell.first();
    const std::size_t number = index_in(cohorts_, {trial.driver.name, model}, census_->cohorts);
    Cohort& cohort = census_->cohorts[number];
    cohort.driver = trial.driver.name;
    cohort.model = model;

    const std::size_t unit_number = index_in(units_, {number, place}, cohort.units);
    Unit& unit = cohort.units[unit_number];
    unit.place = place;
    unit.emulated = unit.emulated || std::ranges::any_of(cell.trials, &Trial::emulated);
    std::ranges::copy(cell.trials, std::back_inserter(unit.all.trials));

    const std::size_t heat_number = index_in(heats_, {number, title, inputs}, cohort.heats);
    Heat& heat = cohort.heats[heat_number];
    heat.run = run;
    heat.title = title;
    heat.inputs = inputs;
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
  std::map<std::tuple<std::size_t, std::string, Inputs>, std::size_t> heats_;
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
  std::vector<FleetCell> cells;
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
      const Trial& first = cell.first();
      census.nodes.try_emplace(first.host);
      for (auto& [inputs, part] : split_by_inputs(cell)) {
        cells.push_back({.run = &run,
                         .cell = std::move(part),
                         .place = {first.host, cell.device_ids()},
                         .model = cell.models(),
                         .title = case_title(first.scenario, first.axes),
                         .inputs = inputs});
      }
    }
  }
  unify_models(cells);
  complete_inputs(cells);
  Registrar registrar(census);
  for (const FleetCell& cell : cells) registrar.add(cell);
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
