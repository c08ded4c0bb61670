#include "harness/analysis/fleet/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/analysis/fleet/fleet_index.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::fleet {
namespace {

std::size_t count_devices(const FleetIndex& fleet_index) {
  std::set<DevicePlace> devices;
  for (const PeerGroup& peer_group : fleet_index.peer_groups) {
    for (const FleetDevice& unit : peer_group.units) {
      for (const DeviceRecord& device : unit.all.first().devices)
        devices.emplace(unit.place.first, device.name.id);
    }
  }
  return devices.size();
}

// Failures are the most severe, then slowness, and an unusual driver version the least.
double severity_of(const FleetFinding& finding) {
  if (finding.kind == FindingKind::version) return 0;
  return finding.speed ? 1 - *finding.speed : 1;
}

std::vector<Outlier> most_severe_first(std::map<DevicePlace, Outlier> by_place) {
  auto named = map_values(std::move(by_place));
  for (Outlier& one : named) std::ranges::stable_sort(one.findings, std::greater{}, severity_of);
  std::ranges::stable_sort(named, std::greater{},
                           [](const Outlier& one) { return severity_of(one.findings[0]); });
  return named;
}

// Groups places by reason. An outlier is left out, and so is a doubt about a place that was not tested.
std::vector<Doubt> by_reason(const std::map<DevicePlace, std::string>& reasons,
                             const FleetFindings& findings) {
  std::map<std::string, std::vector<std::string>> places;
  for (const auto& [place, reason] : reasons) {
    const auto& [host, device] = place;
    const DevicePlace node{host, ""};
    const bool is_doubt = &reasons != &findings.untested;
    if (findings.named.contains(place) || (is_doubt && findings.untested.contains(place))) continue;
    // A reason given for a whole node is not repeated for its devices.
    if (place != node && (reasons.contains(node) || findings.untested.contains(node))) continue;
    places[reason].push_back(device.empty() ? host : fmt::format("{} {}", host, device));
  }
  return map_to_vector(places, [](const auto& entry) { return Doubt{entry.first, entry.second}; });
}

std::string summary_of_named(const FleetReport& view) {
  std::set<std::string> wrong;
  std::set<std::string> others;
  for (const Outlier& named : view.named) {
    for (const FleetFinding& finding : named.findings)
      (finding.kind == FindingKind::wrong_result ? wrong : others).insert(named.host);
  }
  const auto sentence = [&](const std::set<std::string>& hosts, const char* predicate) {
    return fmt::format("{} of {} {}: {}.", hosts.size(), counted(view.nodes, "node"), predicate,
                       some_of({hosts.begin(), hosts.end()}, 10));
  };
  std::vector<std::string> sentences;
  if (!wrong.empty()) sentences.push_back(sentence(wrong, "gave wrong results"));
  if (!others.empty())
    sentences.push_back(sentence(others, others.size() == 1 ? "is an outlier" : "are outliers"));
  return join(sentences, " ");
}

void conclude(FleetReport& view) {
  const std::string fleet =
      fmt::format("{} on {}", counted(view.devices, "device"), counted(view.nodes, "node"));
  std::size_t doubtful = 0;
  for (const Doubt& doubt : view.cannot_tell) doubtful += doubt.places.size();
  if (!view.named.empty()) {
    view.verdict = FleetVerdict::named;
    view.summary = summary_of_named(view);
  } else if (!view.gaps.empty()) {
    view.verdict = FleetVerdict::incomplete;
    view.summary =
        fmt::format("Cannot tell: no outlier was found among {}, but some results are missing.", fleet);
  } else if (doubtful > 0 || view.devices == 0) {
    view.verdict = FleetVerdict::cannot_tell;
    view.summary = fmt::format("Cannot tell: no outlier was found among {}, but {} could not be judged.",
                               fleet, doubtful < view.devices ? std::to_string(doubtful) : "they");
  } else {
    view.verdict = FleetVerdict::alike;
    view.summary = fmt::format("No outlier among {}.", fleet);
  }
}

}  // namespace

std::string Outlier::title() const {
  return device ? fmt::format("{} {} ({})", host, device->id, device->model) : host;
}

std::string Doubt::sentence() const {
  return fmt::format("Cannot tell for {}: {}.", some_of(places, 3), reason);
}

FleetReport analyse_fleet(std::span<const Run> runs, const CompareOptions& options) {
  const FleetIndex fleet_index = fleet_index_of(runs);
  FleetFindings findings{&options};
  for (const auto& [host, reason] : untested_nodes_of(runs)) findings.untested[{host, ""}] = reason;
  check_coverage(fleet_index, findings);
  check_failures(fleet_index, findings);
  check_inventory(fleet_index, findings);
  check_speed(fleet_index, findings);
  add_contrasts(fleet_index, findings);

  FleetReport view{.margin_percent = options.margin_percent,
                   .false_alarm_percent = options.false_alarm_percent,
                   .nodes = fleet_index.nodes.size(),
                   .devices = count_devices(fleet_index),
                   .trials = fleet_index.trials,
                   .cannot_tell = by_reason(findings.doubts, findings),
                   .notes = std::move(findings.notes),
                   .groups = std::move(findings.groups)};
  for (const Run& run : runs) {
    if (const auto shortfall = run.shortfall())
      view.gaps.push_back(fmt::format("{} is incomplete: {}", run.path.string(), *shortfall));
  }
  for (const auto& [reason, places] : by_reason(findings.untested, findings))
    view.gaps.push_back(fmt::format("not tested in full: {}, since {}", some_of(places, 3), reason));
  view.named = most_severe_first(std::move(findings.named));
  conclude(view);
  return view;
}

}  // namespace clrig::fleet
