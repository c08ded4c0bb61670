// The result of `clrig fleet`: nodes and devices that are slower or fail more than their peers. docs/fleet.md
// describes each field.
#pragma once

#include "harness/analysis/compare/compare.hpp"
#include "harness/analysis/compare/hosts.hpp"

namespace clrig::fleet {

enum class FindingKind : std::uint8_t {
  slower,
  fails,
  wrong_result,
  incident,
  cannot_run,
  fewer_devices,
  version
};
constexpr auto names_of(FindingKind /*tag*/) {
  return std::array{"slower", "fails", "wrong-result", "incident", "cannot-run", "fewer-devices", "version"};
}

// A device's figure and its peers' in one case.
struct CaseFigure {
  std::string scenario;
  Axes axes;
  // Medians, or rates of failure.
  double value = 0;
  double peer_value = 0;
  std::string unit;

  static void fields(auto& self, auto&& field) {
    field("scenario", self.scenario);
    field("axes", self.axes);
    field("value", self.value);
    field("peer_value", self.peer_value);
    field("unit", self.unit);
  }
};

struct FleetFinding {
  FindingKind kind = FindingKind::slower;
  std::string driver;
  // The whole finding as a sentence.
  std::string text;
  std::size_t peers = 0;
  std::optional<std::string> metric;
  // Speed over those cases, as a fraction of the peers'. For a time, it is the peers' time over the device's.
  std::optional<double> speed;
  std::optional<std::string> signature;
  // The worst first.
  std::vector<CaseFigure> cases;
  bool emulated = false;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("driver", self.driver);
    field("text", self.text);
    field("peers", self.peers);
    field("metric", self.metric);
    field("speed", self.speed);
    field("signature", self.signature);
    field("cases", self.cases);
    field("emulated", self.emulated);
  }
};

struct NodeDifference {
  std::string what;
  std::string here;
  std::string peers;

  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("here", self.here);
    field("peers", self.peers);
  }
};

struct Outlier {
  std::string host;
  // Absent for the node as a whole. Devices that ran a case together are joined with '+'.
  std::optional<DeviceName> device;
  bool emulated = false;
  std::vector<FleetFinding> findings;
  std::vector<NodeDifference> differences;

  // "node7 GPU-1 (H100)".
  [[nodiscard]] std::string title() const;
  static void fields(auto& self, auto&& field) {
    field("host", self.host);
    field("device", self.device);
    field("emulated", self.emulated);
    field("findings", self.findings);
    field("differences", self.differences);
  }
};

struct DeviceSpeed {
  std::string host;
  std::string device;
  double speed = 1;
  // Whether it is an outlier for this metric under this driver.
  bool named = false;

  static void fields(auto& self, auto&& field) {
    field("host", self.host);
    field("device", self.device);
    field("speed", self.speed);
    field("named", self.named);
  }
};

// The devices of one model under one driver, by one metric over all their cases.
struct SpeedGroup {
  std::string model;
  std::string driver;
  std::string metric;
  std::size_t cases = 0;
  // The standard deviation among the ordinary devices.
  double spread_percent = 0;
  // A device below this speed is an outlier. Absent if the trials are too few to find any.
  std::optional<double> named_below;
  bool emulated = false;
  std::vector<DeviceSpeed> members;

  static void fields(auto& self, auto&& field) {
    field("model", self.model);
    field("driver", self.driver);
    field("metric", self.metric);
    field("cases", self.cases);
    field("spread_percent", self.spread_percent);
    field("named_below", self.named_below);
    field("emulated", self.emulated);
    field("members", self.members);
  }
};

// Devices that are neither outliers nor cleared, all for the same reason.
struct Doubt {
  std::string reason;
  // "node7 GPU-1".
  std::vector<std::string> places;

  [[nodiscard]] std::string sentence() const;
  static void fields(auto& self, auto&& field) {
    field("reason", self.reason);
    field("places", self.places);
  }
};

enum class FleetVerdict : std::uint8_t { named, incomplete, cannot_tell, alike };
constexpr auto names_of(FleetVerdict /*tag*/) {
  return std::array{"named", "incomplete", "cannot-tell", "alike"};
}

struct FleetReport {
  FleetVerdict verdict = FleetVerdict::cannot_tell;
  std::string summary;
  double margin_percent = default_margin_percent;
  double false_alarm_percent = default_false_alarm_percent;
  std::size_t nodes = 0;
  std::size_t devices = 0;
  std::size_t trials = 0;
  // The outliers, most severe first.
  std::vector<Outlier> named;
  std::vector<Doubt> cannot_tell;
  // What was not tested, in sentences.
  std::vector<std::string> gaps;
  std::vector<std::string> notes;
  std::vector<SpeedGroup> groups;

  static void fields(auto& self, auto&& field) {
    field("verdict", self.verdict);
    field("summary", self.summary);
    field("margin_percent", self.margin_percent);
    field("false_alarm_percent", self.false_alarm_percent);
    field("nodes", self.nodes);
    field("devices", self.devices);
    field("trials", self.trials);
    field("named", self.named);
    field("cannot_tell", self.cannot_tell);
    field("gaps", self.gaps);
    field("notes", self.notes);
    field("groups", self.groups);
  }
};

// The runs are taken together, as if they had been merged.
FleetReport analyse_fleet(std::span<const Run> runs, const CompareOptions& options);

}  // namespace clrig::fleet
