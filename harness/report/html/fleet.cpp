// The nodes that stand out, and every device beside its peers.
#include <algorithm>

#include "harness/report/html/sections.hpp"
#include "harness/util/words.hpp"

namespace clrig::report {
namespace {

// Lists devices from the slowest. If there are too many, keeps the outliers, both ends and an even sample,
// each with its true rank.
Json members_model(std::vector<fleet::DeviceSpeed> members, std::size_t most) {
  std::ranges::stable_sort(members, {}, &fleet::DeviceSpeed::speed);
  const std::size_t stride = ((2 * members.size()) + most - 1) / most;
  std::size_t named = 0;
  Json model = Json::array();
  for (std::size_t i = 0; i < members.size(); ++i) {
    const bool marked = members[i].named && named++ < most / 2;
    if (members.size() > most && !marked && i % stride != 0 && i + 1 != members.size()) continue;
    model.push_back(encode(members[i]));
    model.back()["rank"] = i + 1;
  }
  return model;
}

}  // namespace

Json fleet_model(Page& page) {
  const auto& view = page.input.fleet;
  if (!view) return nullptr;
  const std::string rest = "clrig fleet " + quoted_words({page.input.request.runs.back().path.string()}) +
                           page.input.with_margin(" --json");
  Json model{{"verdict", encode(view->verdict)}, {"summary", view->summary}, {"notes", view->notes}};
  for (const std::string& gap : view->gaps) model["doubts"].push_back("Gap: " + gap + '.');
  for (const fleet::Doubt& doubt : view->cannot_tell) model["doubts"].push_back(doubt.sentence());

  const auto named = std::span(view->named).first(std::min(view->named.size(), page.limits.failures));
  page.omissions.add("fleet", named.size(), view->named.size(), "outliers are listed, the worst first.",
                     rest);
  const std::size_t most_lines = page.limits.items / 4;
  std::size_t findings = 0;
  std::size_t shown_findings = 0;
  for (fleet::Outlier one : named) {
    findings += one.findings.size() + one.differences.size();
    one.findings.resize(std::min(one.findings.size(), most_lines));
    one.differences.resize(std::min(one.differences.size(), most_lines));
    shown_findings += one.findings.size() + one.differences.size();
    for (fleet::FleetFinding& finding : one.findings) finding.cases.clear();
    model["named"].push_back(encode(one));
  }
  page.omissions.add("fleet", shown_findings, findings, "lines about them are listed.", rest);

  const auto chosen =
      chosen_by(view->groups, (page.limits.charts + 1) / 2, [](const fleet::SpeedGroup& group) {
        return std::ranges::none_of(group.members, &fleet::DeviceSpeed::named);
      });
  page.omissions.add("fleet", chosen.size(), view->groups.size(),
                     "charts are drawn: first those with an outlier.", rest);
  std::size_t dots = 0;
  std::size_t shown_dots = 0;
  for (const fleet::SpeedGroup* group : chosen) {
    dots += group->members.size();
    const Json members = members_model(group->members, page.limits.points);
    shown_dots += members.size();
    model["groups"].push_back(encode(*group));
    model["groups"].back()["members"] = members;
  }
  page.omissions.add("fleet", shown_dots, dots, "dots are drawn: outliers, and an even sample of the rest.",
                     rest);
  return model;
}

}  // namespace clrig::report
