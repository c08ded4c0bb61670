// Groups devices by model and driver, and collects the fleet checks' findings.
#pragma once

#include "harness/analysis/fleet/fleet.hpp"
#include "harness/model/inputs.hpp"

namespace clrig::fleet {

// A host name and a device id. The id is empty for the node as a whole.
using DevicePlace = std::pair<std::string, std::string>;

// One device under one driver, called a unit here. Devices that run a case together form a further unit.
struct FleetDevice {
  DevicePlace place;
  CellTrials all;
};

struct DeviceResult {
  // The device's index in its peer group's `units`.
  std::size_t unit = 0;
  CellTrials cell;
};

// The results of the devices that ran one case with the same inputs.
struct CaseResults {
  const Run* run = nullptr;
  // The case's title.
  std::string title;
  Inputs inputs;
  std::vector<DeviceResult> device_results;

  [[nodiscard]] const Trial& example() const { return device_results.front().cell.first(); }
  // How many devices have a trial that passed or failed.
  [[nodiscard]] std::size_t devices_tested() const;
};

// The devices of one model under one driver.
struct PeerGroup {
  std::string driver;
  std::string model;
  std::vector<FleetDevice> units;
  std::vector<CaseResults> all_case_results;
};

struct FleetNode {
  std::vector<const Sitting*> sittings;
  // Failures in listing devices, warm-ups and health checks.
  std::vector<const Trial*> incidents;

  // The driver's record in the last sitting that has it, or null.
  [[nodiscard]] const DriverRecord* driver(const std::string& name) const;
};

struct FleetIndex {
  std::map<std::string, FleetNode> nodes;
  std::vector<PeerGroup> peer_groups;
  std::size_t trials = 0;
};

// A trial that is in several of the runs, such as a merged one and its parts, counts once.
FleetIndex fleet_index_of(std::span<const Run> runs);

struct FleetFindings {
  const CompareOptions* options = nullptr;
  std::map<DevicePlace, Outlier> named;
  // Why each place cannot be judged, or was not tested. Only the first reason is kept.
  std::map<DevicePlace, std::string> doubts;
  std::map<DevicePlace, std::string> untested;
  std::vector<std::string> notes;
  std::vector<SpeedGroup> groups;

  void name(const PeerGroup& peer_group, const FleetDevice& unit, FleetFinding finding);
  void name(const std::string& host, FleetFinding finding);
};

// Speed takes this share of the chance of a false alarm, and failures the rest.
inline constexpr double share_of_speed = 0.8;

void check_speed(const FleetIndex& fleet_index, FleetFindings& findings);
void check_failures(const FleetIndex& fleet_index, FleetFindings& findings);
// Checks for incidents, missing devices, cases that could not run, and unusual driver versions.
void check_inventory(const FleetIndex& fleet_index, FleetFindings& findings);
// Checks for cases that a node lacks, and nodes that ran another program or other images than their peers.
void check_coverage(const FleetIndex& fleet_index, FleetFindings& findings);
// Adds to each outlier what else differs between it and its peers.
void add_contrasts(const FleetIndex& fleet_index, FleetFindings& findings);

}  // namespace clrig::fleet
