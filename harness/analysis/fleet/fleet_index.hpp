// Who is whose peer, and the notebook that each examination of them writes in.
#pragma once

#include "harness/analysis/fleet/fleet.hpp"
#include "harness/model/inputs.hpp"

namespace clrig::fleet {

// A node, and a device's id or none.
using Place = std::pair<std::string, std::string>;

// One device under one driver. Devices that run a case together count as one more.
struct Unit {
  Place place;
  CellTrials all;
  bool emulated = false;
};

struct Entrant {
  // Its index in the cohort.
  std::size_t unit = 0;
  CellTrials cell;
};

// The units that ran one case with the same inputs.
struct Heat {
  const Run* run = nullptr;
  // The case's.
  std::string title;
  Inputs inputs;
  std::vector<Entrant> entrants;

  [[nodiscard]] const Trial& example() const { return entrants.front().cell.first(); }
};

// The units of one model under one driver.
struct Cohort {
  std::string driver;
  std::string model;
  std::vector<Unit> units;
  std::vector<Heat> heats;
};

struct Node {
  std::vector<const Sitting*> sittings;
  // From listing devices, warm-ups and health checks.
  std::vector<const Trial*> incidents;

  // From the last sitting that has it. Null if none has.
  [[nodiscard]] const DriverRecord* driver(const std::string& name) const;
};

struct Census {
  std::map<std::string, Node> nodes;
  std::vector<Cohort> cohorts;
  std::size_t trials = 0;
};

// A trial that is in several of the runs, such as a merged one and its parts, counts once.
Census census_of(std::span<const Run> runs);

struct Notebook {
  const CompareOptions* options = nullptr;
  std::map<Place, Named> named;
  // The first reason stands.
  std::map<Place, std::string> doubts;
  std::map<Place, std::string> untested;
  std::vector<std::string> notes;
  std::vector<Group> groups;

  void name(const Cohort& cohort, const Unit& unit, Finding finding);
  void name(const std::string& host, Finding finding);
};

// Speed takes this share of the chance of a false alarm, and failures the rest.
inline constexpr double share_of_speed = 0.8;

void examine_speed(const Census& census, Notebook& notebook);
void examine_failures(const Census& census, Notebook& notebook);
// Incidents, missing devices, what could not run, and versions.
void examine_inventory(const Census& census, Notebook& notebook);
// Cases that a node lacks, and nodes that ran another program or other images than their peers.
void examine_coverage(const Census& census, Notebook& notebook);
// Adds to each named device what else sets it apart.
void add_contrasts(const Census& census, Notebook& notebook);

}  // namespace clrig::fleet
