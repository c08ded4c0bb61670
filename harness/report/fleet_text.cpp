#include "harness/report/fleet_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/output/terminal.hpp"
#include "harness/report/summaries.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

using namespace fleet;

void print_groups(const std::vector<Group>& groups) {
  if (groups.empty()) return;
  print_line("\nSpeed as a fraction of the peers', over all cases");
  Table table(
      {"model", "driver", "metric", ">devices", ">cases", ">spread", ">slowest", ">fastest", ">named below"});
  for (const Group& group : groups) {
    const auto [slowest, fastest] = std::ranges::minmax(group.members, {}, &Member::speed);
    table.add({group.model, labelled(group.driver, group.emulated), group.metric,
               std::to_string(group.members.size()), std::to_string(group.cases),
               fmt::format("{:.1f}%", group.spread_percent), fmt::format("{:.2f}", slowest.speed),
               fmt::format("{:.2f}", fastest.speed),
               group.named_below ? fmt::format("{:.2f}", *group.named_below) : "too few trials"});
  }
  table.print();
}

// A line break in a name must not start a line that reads like a verdict.
std::vector<std::string> on_one_line_each(std::vector<std::string> sentences) {
  for (std::string& sentence : sentences) sentence = printable(sentence);
  return sentences;
}

void print_named(const Named& named) {
  print_line('\n' + labelled(printable(named.title()), named.emulated));
  for (const FleetFinding& finding : named.findings) print_line("  " + printable(finding.text));
  for (const auto& [what, here, peers] : named.differences)
    print_line(printable(fmt::format("  differs too: {}, {} against {}", what, here, peers)));
}

}  // namespace

void print_fleet(const View& view) {
  constexpr std::size_t most_named = 25;
  print_line(fmt::format("Fleet: {} on {}, {}, at a margin of {}%", counted(view.devices, "device"),
                         counted(view.nodes, "node"), counted(view.trials, "trial"), view.margin_percent));
  print_groups(view.groups);
  for (const Named& named : std::span(view.named).first(std::min(most_named, view.named.size())))
    print_named(named);
  if (view.named.size() > most_named)
    print_line(fmt::format("\nAnd {} more, which `clrig fleet --json` has.", view.named.size() - most_named));
  print_line("");
  print_some(on_one_line_each(view.notes));
  for (const Doubt& doubt : view.cannot_tell) print_line(printable(doubt.sentence()));
  print_some(on_one_line_each(view.gaps), "Gap: ");
  print_line(printable(view.summary));
}

bool print_fleet_of(const Run& run, const CompareOptions& options) {
  if (count_hosts({&run, 1}) < 2) return false;
  const View view = view_of({&run, 1}, options);
  print_line("");
  print_fleet(view);
  return view.verdict == FleetVerdict::named;
}

}  // namespace clrig
