#include "harness/report/fleet_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/runner/trial_text.hpp"
#include "harness/util/text.hpp"

namespace clrig::fleet {
namespace {

void add_groups(Document& out, const std::vector<SpeedGroup>& groups) {
  if (groups.empty()) return;
  out.paragraph("Speed as a fraction of the peers', over all cases");
  Table table({"model", "driver", "metric", ">devices", ">cases", ">spread", ">slowest", ">fastest",
               ">outlier below"});
  for (const SpeedGroup& group : groups) {
    const auto [slowest, fastest] = std::ranges::minmax(group.members, {}, &DeviceSpeed::speed);
    table.add({group.model, labelled(group.driver, group.emulated), group.metric,
               std::to_string(group.members.size()), std::to_string(group.cases),
               fmt::format("{:.1f}%", group.spread_percent), fmt::format("{:.2f}", slowest.speed),
               fmt::format("{:.2f}", fastest.speed),
               group.named_below ? fmt::format("{:.2f}", *group.named_below) : "too few trials"});
  }
  out.table(table);
}

// Escapes line breaks, so that a host's name cannot start a line that reads like a verdict.
std::vector<std::string> on_one_line_each(std::vector<std::string> sentences) {
  for (std::string& sentence : sentences) sentence = printable(sentence);
  return sentences;
}

void add_outlier(Document& out, const Outlier& named) {
  out.paragraph(labelled(printable(named.title()), named.emulated));
  for (const FleetFinding& finding : named.findings) out.line("  " + printable(finding.text));
  for (const auto& [what, here, peers] : named.differences)
    out.line(printable(fmt::format("  also differs in {}: {} here, {} on its peers", what, here, peers)));
}

}  // namespace

Document document_of(const FleetReport& view) {
  Document out{.json = encode(view)};
  constexpr std::size_t most_outliers = 25;
  out.line(fmt::format("Fleet: {} on {}, {}, at a margin of {}%", counted(view.devices, "device"),
                       counted(view.nodes, "node"), counted(view.trials, "trial"), view.margin_percent));
  add_groups(out, view.groups);
  for (const Outlier& named : std::span(view.named).first(std::min(most_outliers, view.named.size())))
    add_outlier(out, named);
  if (view.named.size() > most_outliers)
    out.paragraph(
        fmt::format("And {} more, which `clrig fleet --json` has.", view.named.size() - most_outliers));
  out.blank();
  add_some(out, on_one_line_each(view.notes));
  for (const Doubt& doubt : view.cannot_tell) out.line(printable(doubt.sentence()));
  add_some(out, on_one_line_each(view.gaps), "Gap: ");
  out.line(printable(view.summary));
  return out;
}

}  // namespace clrig::fleet
