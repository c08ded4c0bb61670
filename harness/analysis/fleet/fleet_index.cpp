#include "harness/analysis/fleet/fleet_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "harness/util/containers.hpp"

namespace clrig::fleet {
namespace {

// A cell, or the part of one that had the same inputs.
struct FleetCell {
  const Run* run;
  CellTrials cell;
  DevicePlace place;
  std::string model;
  std::string title;
  Inputs inputs;
};

// A driver upgrade may rename a device. A device with several names gets the one that most devices have had,
// so that it stays among its peers.
void unify_models(std::vector<FleetCell>& cells) {
  const auto device_of = [](const FleetCell& one) {
    return std::pair(one.cell.first().driver.name, one.place);
  };
  // For each device: the names that it has had, each with the driver version that gave it.
  std::map<std::pair<std::string, DevicePlace>, std::map<std::string, std::string>> names;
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

// An input that a cell did not record is assumed to be that of most cells of its case.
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

// The position in `items` of the one with that key, which is added if it is new.
template <class Key>
std::size_t index_in(std::map<Key, std::size_t>& index, Key key, auto& items) {
  const auto [found, is_new] = index.try_emplace(std::move(key), items.size());
  if (is_new) items.emplace_back();
  return found->second;
}

// Sorts cells into peer groups, devices and cases.
std::vector<PeerGroup> peer_groups_of(const std::vector<FleetCell>& cells) {
  std::vector<PeerGroup> peer_groups;
  std::map<std::pair<std::string, std::string>, std::size_t> groups;
  std::map<std::pair<std::size_t, DevicePlace>, std::size_t> units;
  std::map<std::tuple<std::size_t, std::string, Inputs>, std::size_t> cases;
  std::map<std::array<std::size_t, 3>, std::size_t> results;
  for (const auto& [run, cell, place, model, title, inputs] : cells) {
    const std::size_t number = index_in(groups, {cell.first().driver.name, model}, peer_groups);
    PeerGroup& peer_group = peer_groups[number];
    peer_group.driver = cell.first().driver.name;
    peer_group.model = model;

    const std::size_t unit_number = index_in(units, {number, place}, peer_group.units);
    peer_group.units[unit_number].place = place;
    append_all(peer_group.units[unit_number].all.trials, cell.trials);

    const std::size_t case_number = index_in(cases, {number, title, inputs}, peer_group.all_case_results);
    CaseResults& case_results = peer_group.all_case_results[case_number];
    case_results.run = run;
    case_results.title = title;
    case_results.inputs = inputs;
    auto& by_device = case_results.device_results;
    DeviceResult& result = by_device[index_in(results, {number, case_number, unit_number}, by_device)];
    result.unit = unit_number;
    append_all(result.cell.trials, cell.trials);
  }
  return peer_groups;
}

}  // namespace

std::size_t CaseResults::devices_tested() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      device_results, [](const DeviceResult& one) { return one.cell.passed_or_failed() > 0; }));
}

const DriverRecord* FleetNode::driver(const std::string& name) const {
  for (const Sitting* sitting : std::views::reverse(sittings)) {
    if (const DriverRecord* found = sitting->driver(name)) return found;
  }
  return nullptr;
}

FleetIndex fleet_index_of(std::span<const Run> runs) {
  FleetIndex fleet_index;
  std::vector<FleetCell> cells;
  std::unordered_set<std::string> seen;
  // Trial ids alone repeat whenever a node runs a plan again.
  const auto is_copy = [&](const Trial& trial) {
    return runs.size() > 1 && !trial.id.empty() &&
           !seen.insert(fmt::format("{} {} {} {}", trial.host, trial.id, trial.started, trial.duration_s))
                .second;
  };
  for (const Run& run : runs) {
    for (const Sitting& sitting : run.manifest.sittings)
      fleet_index.nodes[sitting.host.name].sittings.push_back(&sitting);
    std::vector<const Trial*> trials;
    for (const Trial* record : run.records()) {
      if (!is_copy(*record))
        (belongs_to_cell(*record) ? trials : fleet_index.nodes[record->host].incidents).push_back(record);
    }
    fleet_index.trials += trials.size();
    for (const CellTrials& cell : group_by_cell(trials)) {
      const Trial& first = cell.first();
      fleet_index.nodes.try_emplace(first.host);
      for (auto& [inputs, part] : split_by_inputs(cell)) {
        cells.push_back({&run,
                         std::move(part),
                         {first.host, cell.device_ids()},
                         cell.models(),
                         case_title(first.scenario, first.axes),
                         inputs});
      }
    }
  }
  unify_models(cells);
  complete_inputs(cells);
  fleet_index.peer_groups = peer_groups_of(cells);
  for (auto& [host, node] : fleet_index.nodes) std::ranges::stable_sort(node.sittings, {}, &Sitting::started);
  return fleet_index;
}

void FleetFindings::name(const PeerGroup& peer_group, const FleetDevice& unit, FleetFinding finding) {
  Outlier& entry = named[unit.place];
  entry.host = unit.place.first;
  entry.device = {unit.place.second, peer_group.model};
  finding.driver = peer_group.driver;
  finding.emulated = unit.all.is_emulated();
  entry.emulated = entry.emulated || finding.emulated;
  entry.findings.push_back(std::move(finding));
}

void FleetFindings::name(const std::string& host, FleetFinding finding) {
  Outlier& entry = named[{host, ""}];
  entry.host = host;
  entry.emulated = entry.emulated || finding.emulated;
  entry.findings.push_back(std::move(finding));
}

}  // namespace clrig::fleet
