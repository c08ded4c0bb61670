#include "harness/report/dry_run.hpp"

#include <fmt/format.h>

#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

Json planned_cases_json(const Run& run, const Catalogue& catalogue) {
  Json cases = Json::array();
  std::map<std::string, std::size_t> positions;
  for (const Cell& cell : run.manifest.cells) {
    const auto& [scenario, axes, command] = cell.what;
    const auto [position, is_new] = positions.try_emplace(case_id(cell.what, cell.devices), cases.size());
    if (is_new) {
      cases.push_back({{"id", position->first},
                       {"title", title_of(cell.what, cell.devices)},
                       {"scenario", scenario},
                       {"axes", encode(axes)},
                       {"command", encode(command)},
                       {"devices", cell.devices},
                       {"drivers", Json::array()},
                       {"estimate_s", command ? Json() : Json(0.0)}});
    }
    Json& entry = cases[position->second];
    entry["drivers"].push_back(cell.driver);
    if (command) continue;
    entry["estimate_s"] = entry["estimate_s"].get<double>() +
                          (catalogue.scenario(scenario).estimate(axes).count() * run.planned(cell));
  }
  const Plan& plan = run.manifest.plan;
  return {{"drivers", plan.drivers}, {"trials", plan.trials}, {"cases", cases}};
}

}  // namespace

Document dry_run_of(const Run& run, const Catalogue& catalogue) {
  Table table({"scenario", "axes", "driver", "devices", "case"});
  for (const auto& cell : run.manifest.cells) {
    table.add({cell.what.scenario, to_text(cell.what.axes), cell.driver, join(cell.devices),
               case_id(cell.what, cell.devices)});
  }
  return {.blocks = {table}, .json = planned_cases_json(run, catalogue)};
}

Document dry_run_of(const std::vector<JobPreview>& jobs) {
  Document out{.json = {{"jobs", encode(jobs)}}};
  for (const auto& [number, node, cases, rounds, submission] : jobs) {
    out.line(fmt::format("Job {}{}:", number, node ? " on " + *node : ""));
    for (std::size_t i = 0; i < cases.size(); ++i) {
      out.line(fmt::format("  {} {}, {}", cases[i].scenario, to_text(cases[i].axes),
                           counted(static_cast<std::size_t>(rounds[i]), "round")));
    }
    for (const auto& line : split(trim(submission), '\n')) out.line("    " + line);
  }
  out.line(counted(jobs.size(), "job") + " to submit");
  return out;
}

Document dry_run_of(const std::vector<TestedCell>& subjects) {
  Document out;
  for (const TestedCell& subject : subjects) out.line(subject.title());
  out.line(counted(subjects.size(), "cell") + "; their results decide how many trials they get");
  return out;
}

}  // namespace clrig
