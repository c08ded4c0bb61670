#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/stats/statistics.hpp"
#include "harness/analysis/fleet/fleet_index.hpp"
#include "harness/util/words.hpp"

namespace clrig::fleet {
namespace {

// A difference counts if it holds against most of so many peers.
constexpr std::size_t most_witnesses = 5;

// What `compare` has no need of, since there the driver is what differs and the device is not.
std::map<std::string, std::string> traits_of(const Unit& unit, const Node& node) {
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

std::vector<Discrepancy> differences_between(const Unit& peer, const Unit& unit, const Census& census) {
  const Node& there = census.nodes.at(peer.place.first);
  const Node& here = census.nodes.at(unit.place.first);
  std::vector<Discrepancy> found;
  const auto theirs = traits_of(peer, there);
  for (const auto& [what, value] : traits_of(unit, here)) {
    if (theirs.contains(what) && theirs.at(what) != value) found.push_back({what, theirs.at(what), value});
  }
  for (auto& one :
       discrepancies_between({{}, peer.all.trials, there.sittings}, {{}, unit.all.trials, here.sittings})) {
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
std::vector<const Unit*> witnesses_in(const Cohort& cohort, const Notebook& notebook) {
  std::vector<const Unit*> clear;
  for (const Unit& unit : cohort.units) {
    if (!notebook.named.contains(unit.place)) clear.push_back(&unit);
  }
  std::vector<const Unit*> witnesses(std::min(most_witnesses, clear.size()));
  for (std::size_t i = 0; i < witnesses.size(); ++i)
    witnesses[i] = clear[i * clear.size() / witnesses.size()];
  return witnesses;
}

void add_contrast(const Unit& unit, const std::vector<const Unit*>& witnesses, const Census& census,
                  Named& named) {
  std::map<std::pair<std::string, std::string>, std::size_t> votes;
  for (const Unit* peer : witnesses) {
    for (const auto& [what, theirs, own] : differences_between(*peer, unit, census)) {
      // A variable that is different on every node, such as a job's own folder, explains nothing.
      const std::size_t count = ++votes[{what, what.starts_with("variable ") ? theirs : ""}];
      if (2 * count > witnesses.size() && std::ranges::count(named.differences, what, &Difference::what) == 0)
        named.differences.push_back({what, own, theirs});
    }
  }
}

}  // namespace

void add_contrasts(const Census& census, Notebook& notebook) {
  for (const Cohort& cohort : census.cohorts) {
    const auto witnesses = witnesses_in(cohort, notebook);
    for (const Unit& unit : cohort.units) {
      const auto named = notebook.named.find(unit.place);
      if (named != notebook.named.end() &&
          std::ranges::count(named->second.findings, cohort.driver, &Finding::driver) > 0)
        add_contrast(unit, witnesses, census, named->second);
    }
  }
}

}  // namespace clrig::fleet
