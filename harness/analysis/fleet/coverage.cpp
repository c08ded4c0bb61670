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

void add_tested_nodes(const Cohort& cohort, TestedNodes& tested) {
  for (const Heat& heat : cohort.heats) {
    for (const auto& [unit, cell] : heat.entrants) {
      if (cell.telling() > 0) tested[heat.title].insert(cohort.units[unit].place.first);
    }
  }
}

std::size_t count_tested(const Heat& heat) {
  return static_cast<std::size_t>(
      std::ranges::count_if(heat.entrants, [](const Entrant& one) { return one.cell.telling() > 0; }));
}

void doubt_other_inputs(const Cohort& cohort, Notebook& notebook) {
  std::map<std::string_view, const Heat*> usual;
  for (const Heat& heat : cohort.heats) {
    const Heat*& largest = usual[heat.title];
    if (largest == nullptr || heat.entrants.size() > largest->entrants.size()) largest = &heat;
  }
  for (const Heat& heat : cohort.heats) {
    const auto difference = heat.inputs.difference_from(usual.at(heat.title)->inputs);
    if (!difference) continue;
    for (const Entrant& entrant : heat.entrants) {
      notebook.doubts.try_emplace(
          cohort.units[entrant.unit].place,
          fmt::format(
              "it ran with {} than the other nodes, so it is not compared with them; make them the same "
              "and run it again",
              *difference));
    }
  }
}

// `under_driver` is of the cohort's driver, and `under_any` of all.
void find_untested(const Cohort& cohort, const Heat& heat, TestedNodes& under_driver, TestedNodes& under_any,
                   Notebook& notebook) {
  const std::size_t ran = count_tested(heat);
  for (const auto& [unit, cell] : heat.entrants) {
    const Place& place = cohort.units[unit].place;
    if (cell.telling() > 0 || (ran == 0 && under_any[heat.title].contains(place.first))) continue;
    // Such as fp16 where the model has none.
    if (ran == 0 && cell.first().axes.contains("benchmark")) {
      add_once(notebook.notes,
               fmt::format("No {} can run {} under {}.", cohort.model, heat.title, cohort.driver));
      continue;
    }
    notebook.untested.try_emplace(place, fmt::format("{} could not run under {}{}", heat.title, cohort.driver,
                                                     ran > 0 ? ", though it did on " + counted(ran, "peer")
                                                             : "; mend that, or leave it out of the plan"));
  }
  if (ran < least_devices) return;
  // By node, since a case need not use all of a node's devices.
  for (const Unit& unit : cohort.units) {
    if (under_driver[heat.title].contains(unit.place.first)) continue;
    notebook.untested.try_emplace(
        unit.place, fmt::format("it has no trial of {} under {}, unlike {}; run the same plan on every node",
                                heat.title, cohort.driver, counted(ran, "peer")));
  }
}

// A node whose GPU or driver has vanished would otherwise be cleared by its processor.
void find_missing_gpus(const Census& census, Notebook& notebook) {
  std::map<std::string, std::map<std::string, bool>> by_processor;
  for (const auto& [host, node] : census.nodes) {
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
      notebook.untested.try_emplace(
          {host, ""},
          fmt::format(R"(it lists no GPU, unlike {} with its processor; run "clrig doctor" there)",
                      counted(with_gpu, "node")));
    }
  }
}

}  // namespace

void examine_coverage(const Census& census, Notebook& notebook) {
  TestedNodes under_any;
  std::map<std::string, TestedNodes> by_driver;
  for (const Cohort& cohort : census.cohorts) {
    add_tested_nodes(cohort, under_any);
    add_tested_nodes(cohort, by_driver[cohort.driver]);
  }
  for (const Cohort& cohort : census.cohorts) {
    doubt_other_inputs(cohort, notebook);
    for (const Heat& heat : cohort.heats)
      find_untested(cohort, heat, by_driver[cohort.driver], under_any, notebook);
  }
  find_missing_gpus(census, notebook);
}

}  // namespace clrig::fleet
