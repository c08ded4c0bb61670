#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/analysis/fleet/fleet_index.hpp"
#include "harness/analysis/fleet/peer_ranking.hpp"
#include "harness/util/text.hpp"

namespace clrig::fleet {
namespace {

// By case, the nodes on which a trial passed or failed.
using TestedNodes = std::map<std::string_view, std::set<std::string_view>>;

void doubt_other_inputs(const PeerGroup& peer_group, FleetFindings& findings) {
  std::map<std::string_view, const CaseResults*> usual;
  for (const CaseResults& case_results : peer_group.all_case_results) {
    const CaseResults*& largest = usual[case_results.title];
    if (largest == nullptr || case_results.device_results.size() > largest->device_results.size())
      largest = &case_results;
  }
  for (const CaseResults& case_results : peer_group.all_case_results) {
    const auto difference = case_results.inputs.difference_from(usual.at(case_results.title)->inputs);
    if (!difference) continue;
    for (const DeviceResult& device_result : case_results.device_results) {
      findings.doubts.try_emplace(
          peer_group.units[device_result.unit].place,
          fmt::format(
              "it ran with {} than the other nodes, so it is not compared with them; make them the same "
              "and run it again",
              *difference));
    }
  }
}

// `under_driver` has the nodes tested under the peer group's driver, and `under_any` those under any driver.
void find_untested(const PeerGroup& peer_group, const CaseResults& case_results, TestedNodes& under_driver,
                   TestedNodes& under_any, FleetFindings& findings) {
  const std::size_t ran = case_results.devices_tested();
  for (const auto& [unit, cell] : case_results.device_results) {
    const DevicePlace& place = peer_group.units[unit].place;
    if (cell.passed_or_failed() > 0 || (ran == 0 && under_any[case_results.title].contains(place.first)))
      continue;
    // A benchmark that no device of the model supports, such as fp16, is only a note.
    if (ran == 0 && cell.first().axes.contains("benchmark")) {
      add_once(findings.notes, fmt::format("No {} can run {} under {}.", peer_group.model, case_results.title,
                                           peer_group.driver));
      continue;
    }
    findings.untested.try_emplace(
        place, fmt::format("{} could not run under {}{}", case_results.title, peer_group.driver,
                           ran > 0 ? ", though it did on " + counted(ran, "peer")
                                   : "; fix that, or leave the case out of the plan"));
  }
  if (ran < least_devices) return;
  // This check is by node, since a case need not use all of a node's devices.
  for (const FleetDevice& unit : peer_group.units) {
    if (under_driver[case_results.title].contains(unit.place.first)) continue;
    findings.untested.try_emplace(
        unit.place, fmt::format("it has no trial of {} under {}, unlike {}; run the same plan on every node",
                                case_results.title, peer_group.driver, counted(ran, "peer")));
  }
}

// A node whose GPU or driver has vanished would otherwise be cleared by its CPU's trials.
void find_missing_gpus(const FleetIndex& fleet_index, FleetFindings& findings) {
  std::map<std::string, std::map<std::string, bool>> by_processor;
  for (const auto& [host, node] : fleet_index.nodes) {
    for (const Sitting* sitting : node.sittings) {
      bool& has_gpu = by_processor[sitting->host.cpu][host];
      for (const DriverRecord& driver : sitting->drivers)
        has_gpu =
            has_gpu || std::ranges::count(driver.devices, "cpu", &Device::type) < std::ssize(driver.devices);
    }
  }
  for (const auto& [processor, hosts] : by_processor) {
    const auto with_gpu = static_cast<std::size_t>(std::ranges::count(hosts | std::views::values, true));
    if (2 * with_gpu <= hosts.size()) continue;
    for (const auto& [host, has_gpu] : hosts) {
      if (has_gpu) continue;
      findings.untested.try_emplace(
          {host, ""},
          fmt::format(R"(it lists no GPU, unlike {} with its processor; run "clrig doctor" on that node)",
                      counted(with_gpu, "node")));
    }
  }
}

}  // namespace

void check_coverage(const FleetIndex& fleet_index, FleetFindings& findings) {
  TestedNodes under_any;
  std::map<std::string, TestedNodes> by_driver;
  for (const PeerGroup& peer_group : fleet_index.peer_groups) {
    for (const CaseResults& case_results : peer_group.all_case_results) {
      for (const auto& [unit, cell] : case_results.device_results) {
        if (cell.passed_or_failed() == 0) continue;
        under_any[case_results.title].insert(peer_group.units[unit].place.first);
        by_driver[peer_group.driver][case_results.title].insert(peer_group.units[unit].place.first);
      }
    }
  }
  for (const PeerGroup& peer_group : fleet_index.peer_groups) {
    doubt_other_inputs(peer_group, findings);
    for (const CaseResults& case_results : peer_group.all_case_results)
      find_untested(peer_group, case_results, by_driver[peer_group.driver], under_any, findings);
  }
  find_missing_gpus(fleet_index, findings);
}

}  // namespace clrig::fleet
