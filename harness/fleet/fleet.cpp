#include "harness/fleet/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/fleet/census.hpp"
#include "harness/support/text.hpp"

namespace clrig::fleet {
namespace {

std::size_t count_devices(const Census& census) {
  std::set<Place> devices;
  for (const Cohort& cohort : census.cohorts) {
    for (const Unit& unit : cohort.units) {
      for (const DeviceRecord& device : unit.all.first().devices)
        devices.emplace(unit.place.first, device.name.id);
    }
  }
  return devices.size();
}

// What does not work comes before what is slow, and an odd version last.
double gravity_of(const Finding& finding) {
  if (finding.kind == Kind::version) return 0;
  return finding.speed ? 1 - *finding.speed : 1;
}

std::vector<Named> gravest_first(std::map<Place, Named> by_place) {
  std::vector<Named> named;
  named.reserve(by_place.size());
  for (auto& entry : by_place) {
    std::ranges::stable_sort(entry.second.findings, std::greater{}, gravity_of);
    named.push_back(std::move(entry.second));
  }
  std::ranges::stable_sort(named, std::greater{},
                           [](const Named& one) { return gravity_of(one.findings[0]); });
  return named;
}

std::vector<Doubt> doubts_in(const Notebook& notebook) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [place, reason] : notebook.doubts) {
    const auto& [host, device] = place;
    const Place node{host, ""};
    // Of a node on which nothing ran, once is enough.
    if (notebook.named.contains(place) || (place != node && notebook.doubts.contains(node))) continue;
    by_reason[reason].push_back(device.empty() ? host : fmt::format("{} {}", host, device));
  }
  std::vector<Doubt> doubts;
  doubts.reserve(by_reason.size());
  for (auto& [reason, places] : by_reason) doubts.push_back({reason, std::move(places)});
  return doubts;
}

void conclude(View& view) {
  const std::string fleet =
      fmt::format("{} on {}", counted(view.devices, "device"), counted(view.nodes, "node"));
  std::size_t doubtful = 0;
  for (const Doubt& doubt : view.cannot_tell) doubtful += doubt.places.size();
  if (!view.named.empty()) {
    std::set<std::string> hosts;
    for (const Named& named : view.named) hosts.insert(named.host);
    view.verdict = Answer::named;
    view.summary =
        fmt::format("{} of {} {} out: {}.", hosts.size(), counted(view.nodes, "node"),
                    hosts.size() == 1 ? "stands" : "stand", some_of({hosts.begin(), hosts.end()}, 10));
  } else if (!view.gaps.empty()) {
    view.verdict = Answer::incomplete;
    view.summary = fmt::format("Cannot tell: nothing is named among {}, but results are missing.", fleet);
  } else if (doubtful > 0 || view.devices == 0) {
    view.verdict = Answer::cannot_tell;
    view.summary = fmt::format("Cannot tell: nothing is named among {}, but {} could not be judged.", fleet,
                               doubtful < view.devices ? std::to_string(doubtful) : "they");
  } else {
    view.verdict = Answer::alike;
    view.summary = fmt::format("None of {} stands out from its peers.", fleet);
  }
}

}  // namespace

std::string Named::title() const {
  return device ? fmt::format("{} {} ({})", host, device->id, device->model) : host;
}

std::string Doubt::sentence() const {
  return fmt::format("Cannot tell for {}: {}.", some_of(places, 3), reason);
}

View view_of(std::span<const Run> runs, const CompareOptions& options) {
  const Census census = census_of(runs);
  Notebook notebook{&options};
  examine_failures(census, notebook);
  examine_inventory(census, notebook);
  examine_speed(census, notebook);
  add_contrasts(census, notebook);

  View view{.margin_percent = options.margin_percent,
            .false_alarm_percent = options.false_alarm_percent,
            .nodes = census.nodes.size(),
            .devices = count_devices(census),
            .trials = census.trials,
            .cannot_tell = doubts_in(notebook),
            .notes = std::move(notebook.notes),
            .groups = std::move(notebook.groups)};
  view.named = gravest_first(std::move(notebook.named));
  for (const Run& run : runs) {
    if (const auto shortfall = run.shortfall())
      view.gaps.push_back(fmt::format("{} is incomplete: {}", run.path.string(), *shortfall));
  }
  conclude(view);
  return view;
}

}  // namespace clrig::fleet
