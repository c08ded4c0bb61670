#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/fleet/fleet_index.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/words.hpp"

namespace clrig::fleet {
namespace {

// A difference counts if it holds against most of so many peers.
constexpr std::size_t most_witnesses = 5;

// What `compare` has no need of, since there the driver is what differs and the device is not.
std::map<std::string, std::string> traits_of(const FleetDevice& unit, const FleetNode& node) {
  const Trial& trial = unit.all.first();
  std::map<std::string, std::string> traits{{"driver version", trial.driver.version}};
  const DriverRecord* driver = node.driver(trial.driver.name);
  if (driver == nullptr) return traits;
  traits["planted faults"] = driver->inject.empty() ? "none" : join(driver->inject);
  for (const Device& device : driver->devices) {
    if (device.id == trial.device.id) traits["compute units"] = std::to_string(device.compute_units);
  }
  for (const GpuFacts& gpu : driver->gpus) {
    if (gpu.id == trial.device.id && gpu.pcie_generation && gpu.pcie_lanes)
      traits["PCIe link"] = fmt::format("generation {} x{}", *gpu.pcie_generation, *gpu.pcie_lanes);
  }
  return traits;
}

std::vector<EnvironmentDiff> differences_between(const FleetDevice& peer, const FleetDevice& unit,
                                                 const FleetIndex& fleet_index) {
  const FleetNode& there = fleet_index.nodes.at(peer.place.first);
  const FleetNode& here = fleet_index.nodes.at(unit.place.first);
  std::vector<EnvironmentDiff> found;
  const auto theirs = traits_of(peer, there);
  for (const auto& [what, value] : traits_of(unit, here)) {
    if (theirs.contains(what) && theirs.at(what) != value) found.push_back({what, theirs.at(what), value});
  }
  for (auto& one : environment_diffs_between({{}, peer.all.trials, there.sittings},
                                             {{}, unit.all.trials, here.sittings})) {
    if (one.what != "host" && one.what != "device") found.push_back(std::move(one));
  }
  const auto own_share = unit.all.values("cpu_share");
  const auto peer_share = peer.all.values("cpu_share");
  if (own_share.empty() || peer_share.empty()) return found;
  const double own = median(own_share);
  const double usual = median(peer_share);
  if (std::abs(own - usual) > std::max(0.1, usual / 4))
    found.push_back(
        {"processor time per process", fmt::format("{:.2f} cores", usual), fmt::format("{:.2f} cores", own)});
  return found;
}

// Spread over the cohort, since neighbours are often alike.
std::vector<const FleetDevice*> witnesses_in(const PeerGroup& peer_group,
                                             const FleetFindings& fleet_findings) {
  std::vector<const FleetDevice*> clear;
  for (const FleetDevice& unit : peer_group.units) {
    if (!fleet_findings.named.contains(unit.place)) clear.push_back(&unit);
  }
  std::vector<const FleetDevice*> witnesses(std::min(most_witnesses, clear.size()));
  for (std::size_t i = 0; i < witnesses.size(); ++i)
    witnesses[i] = clear[i * clear.size() / witnesses.size()];
  return witnesses;
}

void add_contrast(const FleetDevice& unit, const std::vector<const FleetDevice*>& witnesses,
                  const FleetIndex& fleet_index, Named& named) {
  std::map<std::pair<std::string, std::string>, std::size_t> votes;
  for (const FleetDevice* peer : witnesses) {
    for (const auto& [what, theirs, own] : differences_between(*peer, unit, fleet_index)) {
      // A variable that is different on every node, such as a job's own folder, explains nothing.
      const std::size_t count = ++votes[{what, what.starts_with("variable ") ? theirs : ""}];
      if (2 * count > witnesses.size() &&
          std::ranges::count(named.differences, what, &NodeDifference::what) == 0)
        named.differences.push_back({what, own, theirs});
    }
  }
}

}  // namespace

void add_contrasts(const FleetIndex& fleet_index, FleetFindings& fleet_findings) {
  for (const PeerGroup& peer_group : fleet_index.peer_groups) {
    const auto witnesses = witnesses_in(peer_group, fleet_findings);
    for (const FleetDevice& unit : peer_group.units) {
      const auto named = fleet_findings.named.find(unit.place);
      if (named != fleet_findings.named.end() &&
          std::ranges::count(named->second.findings, peer_group.driver, &FleetFinding::driver) > 0)
        add_contrast(unit, witnesses, fleet_index, named->second);
    }
  }
}

}  // namespace clrig::fleet
