#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/fleet/fleet_index.hpp"
#include "harness/model/environment_facts.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig::fleet {
namespace {

// A difference is reported if it holds against most of this many peers.
constexpr std::size_t most_reference_peers = 5;

std::vector<EnvironmentDiff> differences_between(const FleetDevice& peer, const FleetDevice& unit,
                                                 const FleetIndex& fleet_index) {
  const FleetNode& there = fleet_index.nodes.at(peer.place.first);
  const FleetNode& here = fleet_index.nodes.at(unit.place.first);
  auto found = environment_diffs_between({{}, peer.all.trials, there.sittings},
                                         {{}, unit.all.trials, here.sittings}, DriverDiffs::included);
  // The host and device always differ, and the platform's name repeats the driver's version.
  std::erase_if(found, [](const EnvironmentDiff& one) {
    return one.what == fact_name::host || one.what == fact_name::device || one.what == fact_name::platform;
  });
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

// Picks peers evenly across the group, since neighbouring nodes are often alike.
std::vector<const FleetDevice*> reference_peers_in(const PeerGroup& peer_group,
                                                   const FleetFindings& findings) {
  const auto clear = filtered(addresses_of(peer_group.units),
                              [&](const FleetDevice* unit) { return !findings.named.contains(unit->place); });
  std::vector<const FleetDevice*> reference_peers(std::min(most_reference_peers, clear.size()));
  for (std::size_t i = 0; i < reference_peers.size(); ++i)
    reference_peers[i] = clear[i * clear.size() / reference_peers.size()];
  return reference_peers;
}

void add_contrast(const FleetDevice& unit, const std::vector<const FleetDevice*>& reference_peers,
                  const FleetIndex& fleet_index, Outlier& named) {
  std::map<std::pair<std::string, std::string>, std::size_t> votes;
  for (const FleetDevice* peer : reference_peers) {
    for (const EnvironmentDiff& diff : differences_between(*peer, unit, fleet_index)) {
      const std::string& what = diff.what;
      // A variable that is different on every node, such as a job's own folder, explains nothing.
      const std::size_t count = ++votes[{what, what.starts_with(fact_name::variable) ? diff.baseline : ""}];
      if (2 * count > reference_peers.size() && !contains(named.differences, what, &NodeDifference::what))
        named.differences.push_back({what, diff.candidate, diff.baseline});
    }
  }
}

}  // namespace

void add_contrasts(const FleetIndex& fleet_index, FleetFindings& findings) {
  for (const PeerGroup& peer_group : fleet_index.peer_groups) {
    const auto reference_peers = reference_peers_in(peer_group, findings);
    for (const FleetDevice& unit : peer_group.units) {
      const auto named = findings.named.find(unit.place);
      if (named != findings.named.end() &&
          contains(named->second.findings, peer_group.driver, &FleetFinding::driver))
        add_contrast(unit, reference_peers, fleet_index, named->second);
    }
  }
}

}  // namespace clrig::fleet
