#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/analysis/fleet/fleet_index.hpp"
#include "harness/util/text.hpp"

namespace clrig::fleet {
namespace {

using Hosts = std::set<std::string>;

std::string first_line(const Trial& trial) {
  return trial.failure ? trial.failure->message.substr(0, trial.failure->message.find('\n')) : "";
}

// The nodes that have each driver, and those on which a trial under it passed or failed.
struct Presence {
  std::map<std::string, Hosts> having;
  std::map<std::string, Hosts> running;
  // The hosts on which a trial failed, by driver and signature.
  std::map<std::pair<std::string, std::string>, Hosts> failing_hosts;
  // A trial that could not run, by driver and host.
  std::map<std::pair<std::string, std::string>, const Trial*> refusals;
};

Presence presence_in(const FleetIndex& fleet_index) {
  Presence presence;
  for (const auto& [host, node] : fleet_index.nodes) {
    for (const Sitting* sitting : node.sittings) {
      for (const DriverRecord& driver : sitting->drivers) presence.having[driver.name].insert(host);
    }
    for (const Trial* incident : node.incidents) presence.having[incident->driver.name].insert(host);
  }
  for (const PeerGroup& peer_group : fleet_index.peer_groups) {
    for (const FleetDevice& unit : peer_group.units) {
      const std::string& host = unit.place.first;
      presence.having[peer_group.driver].insert(host);
      if (unit.all.passed_or_failed() > 0) presence.running[peer_group.driver].insert(host);
      if (unit.all.passed_or_failed() == 0) presence.refusals[{peer_group.driver, host}] = &unit.all.first();
      for (const auto& entry : unit.all.signatures())
        presence.failing_hosts[{peer_group.driver, entry.first}].insert(host);
    }
  }
  return presence;
}

std::string activity_of(const Trial& incident) {
  if (incident.scenario == discovery_scenario) return "listing devices";
  if (incident.scenario == kernel_diff_scenario) return "a comparison of a program's kernels";
  return fmt::format("a {} of {}", incident.scenario == health_scenario ? "health check" : "warm-up",
                     incident.device.id);
}

// An incident that makes no node an outlier may still prevent clearing its node.
void add_common_incident(const Trial& incident, bool is_everywhere, FleetFindings& findings) {
  const std::string text = fmt::format("{} under {} failed with {}", activity_of(incident),
                                       incident.driver.name, signature_in(incident));
  if (incident.outcome == Outcome::wrong_result) {
    findings.name(incident.host, {.kind = FindingKind::wrong_result,
                                  .driver = incident.driver.name,
                                  .text = text,
                                  .signature = signature_in(incident),
                                  .emulated = incident.emulated});
  } else if (is_everywhere) {
    findings.doubts.try_emplace({incident.host, ""}, text + ", as on every node");
  }
}

void check_incidents(const FleetIndex& fleet_index, Presence& presence, FleetFindings& findings) {
  std::map<std::array<std::string, 3>, std::map<std::string, const Trial*>> kinds;
  for (const auto& [host, node] : fleet_index.nodes) {
    for (const Trial* one : node.incidents) {
      if (is_unexpected_failure(*one, findings.options->expectations))
        kinds[{one->driver.name, signature_in(*one), one->scenario}].try_emplace(host, one);
    }
  }
  for (const auto& [kind, by_host] : kinds) {
    const auto& [driver, signature, scenario] = kind;
    const std::size_t unaffected = presence.having[driver].size() - by_host.size();
    // A fault that occurs in trials on the other nodes too will sooner or later occur in a warm-up.
    const auto elsewhere =
        std::ranges::count_if(presence.failing_hosts[{driver, signature}],
                              [&hit = by_host](const auto& host) { return !hit.contains(host); });
    if (unaffected == 0 || (scenario == warm_up_scenario && elsewhere >= std::ssize(by_host))) {
      for (const auto& [host, incident] : by_host) add_common_incident(*incident, unaffected == 0, findings);
      findings.notes.push_back(
          fmt::format("{} occurred in {} under {} on {}, so no node is an outlier for it.", signature,
                      scenario, driver, counted(by_host.size(), "node")));
      continue;
    }
    for (const auto& [host, incident] : by_host) {
      findings.name(host, {.kind = FindingKind::incident,
                           .driver = driver,
                           .text = fmt::format("{} under {} failed with {}, which it did not on {}: {}",
                                               activity_of(*incident), driver, signature,
                                               counted(unaffected, "peer"), first_line(*incident)),
                           .peers = unaffected,
                           .signature = signature,
                           .emulated = incident->emulated});
    }
  }
}

// Why nothing could run on a node. Empty if no reason is known: its job may have been lost, or had no work.
std::string why_idle(const DriverRecord* listed, const Trial* refusal) {
  if (refusal != nullptr) return first_line(*refusal);
  if (listed == nullptr || is_failure(listed->outcome) || !listed->devices.empty()) return "";
  return listed->failure ? listed->failure->message : "it lists no device";
}

void check_idle_nodes(const FleetIndex& fleet_index, Presence& presence, FleetFindings& findings) {
  Hosts busy;
  for (const auto& [driver, hosts] : presence.running) busy.insert(hosts.begin(), hosts.end());
  for (const auto& [driver, hosts] : presence.having) {
    const Hosts& running = presence.running[driver];
    for (const auto& host : hosts) {
      // In a mixed fleet, most nodes may have no use for a driver.
      const bool odd = busy.contains(host) ? 2 * running.size() > hosts.size() : !running.empty();
      if (running.contains(host) || !odd) continue;
      const DriverRecord* listed = fleet_index.nodes.at(host).driver(driver);
      const std::string why = why_idle(listed, presence.refusals[{driver, host}]);
      if (why.empty()) continue;
      findings.name(host, {.kind = FindingKind::cannot_run,
                           .driver = driver,
                           .text = fmt::format("nothing could run under {}, unlike on {}: {}", driver,
                                               counted(running.size(), "peer"), why),
                           .peers = running.size(),
                           .emulated = listed != nullptr && listed->emulated});
    }
  }
  for (const auto& [host, node] : fleet_index.nodes) {
    if (!busy.contains(host))
      findings.untested.try_emplace({host, ""}, "no trial passed or failed on this node");
  }
}

void check_refusals(const PeerGroup& peer_group, Presence& presence, FleetFindings& findings) {
  std::map<std::size_t, FleetFinding> by_unit;
  for (const CaseResults& case_results : peer_group.all_case_results) {
    const std::size_t ran = case_results.devices_tested();
    if (2 * ran <= case_results.device_results.size()) continue;
    for (const auto& [unit, cell] : case_results.device_results) {
      if (cell.count(Outcome::unsupported) < cell.trials.size()) continue;
      const Trial& trial = cell.first();
      const DevicePlace& place = peer_group.units[unit].place;
      // If nothing ran on the node, check_idle_nodes() reports the whole node.
      if (!presence.running[peer_group.driver].contains(place.first)) continue;
      FleetFinding& finding = by_unit[unit];
      if (finding.cases.empty()) {
        finding = {.kind = FindingKind::cannot_run,
                   .text = fmt::format("{} could not run under {}, unlike on {}: {}", case_results.title,
                                       peer_group.driver, counted(ran, "peer"), first_line(trial)),
                   .peers = ran};
      }
      finding.cases.push_back({trial.scenario, trial.axes, 0, 1});
    }
  }
  for (auto& [unit, finding] : by_unit) findings.name(peer_group, peer_group.units[unit], std::move(finding));
}

// The value that more than half have, and how many have it.
template <class T>
std::optional<std::pair<T, std::size_t>> majority_of(const std::map<std::string, T>& by_host) {
  std::map<T, std::size_t> counts;
  for (const auto& entry : by_host) ++counts[entry.second];
  const auto most = std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
  if (2 * most->second <= by_host.size()) return std::nullopt;
  return *most;
}

// A job sees only the devices that it was given, so a node's count is the most that any sitting saw. Only
// nodes with the same CPU model are compared.
void check_device_counts(const FleetIndex& fleet_index, FleetFindings& findings) {
  std::map<std::array<std::string, 3>, std::map<std::string, std::size_t>> kinds;
  for (const auto& [host, node] : fleet_index.nodes) {
    for (const Sitting* sitting : node.sittings) {
      for (const DriverRecord& driver : sitting->drivers) {
        for (const Device& device : driver.devices) {
          std::size_t& most = kinds[{driver.name, device.model, sitting->host.cpu}][host];
          most = std::max(most, static_cast<std::size_t>(
                                    std::ranges::count(driver.devices, device.model, &Device::model)));
        }
      }
    }
  }
  for (const auto& [kind, counts] : kinds) {
    const auto usual = majority_of(counts);
    if (!usual) {
      findings.notes.push_back(fmt::format(
          "Nodes differ in how many {} devices {} lists, and no number has a majority.", kind[1], kind[0]));
      continue;
    }
    for (const auto& [host, count] : counts) {
      if (count >= usual->first) continue;
      findings.name(host, {.kind = FindingKind::fewer_devices,
                           .driver = kind[0],
                           .text = fmt::format("{} lists {} of the model {}, against {} on {}", kind[0],
                                               counted(count, "device"), kind[1], usual->first,
                                               counted(usual->second, "peer")),
                           .peers = usual->second,
                           .emulated = fleet_index.nodes.at(host).driver(kind[0])->emulated});
    }
  }
}

void check_versions(const PeerGroup& peer_group, std::set<DevicePlace>& reported, FleetFindings& findings) {
  std::map<std::string, const Trial*> latest;
  for (const FleetDevice& unit : peer_group.units) {
    const Trial*& last = latest[unit.place.first];
    for (const Trial* trial : unit.all.trials) {
      if (last == nullptr || trial->started > last->started) last = trial;
    }
  }
  std::map<std::string, std::string> versions;
  for (const auto& [host, trial] : latest) versions[host] = trial->driver.version;
  const auto usual = majority_of(versions);
  if (!usual) {
    std::set<std::string> all;
    for (const auto& entry : versions) all.insert(entry.second);
    add_once(findings.notes,
             fmt::format("Nodes differ in their version of {}, and no version has a majority: {}.",
                         peer_group.driver, some_of({all.begin(), all.end()})));
    return;
  }
  for (const auto& [host, version] : versions) {
    if (version == usual->first || !reported.emplace(host, peer_group.driver).second) continue;
    findings.name(host, {.kind = FindingKind::version,
                         .driver = peer_group.driver,
                         .text = fmt::format("{} is version {}, against {} on {}", peer_group.driver, version,
                                             usual->first, counted(usual->second, "peer")),
                         .peers = usual->second,
                         .emulated = latest[host]->emulated});
  }
}

}  // namespace

void check_inventory(const FleetIndex& fleet_index, FleetFindings& findings) {
  Presence presence = presence_in(fleet_index);
  check_incidents(fleet_index, presence, findings);
  check_idle_nodes(fleet_index, presence, findings);
  check_device_counts(fleet_index, findings);
  std::set<DevicePlace> reported;
  for (const PeerGroup& peer_group : fleet_index.peer_groups) {
    check_refusals(peer_group, presence, findings);
    check_versions(peer_group, reported, findings);
  }
}

}  // namespace clrig::fleet
