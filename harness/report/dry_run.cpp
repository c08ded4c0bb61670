#include "harness/report/dry_run.hpp"

#include "harness/output/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/util/words.hpp"

namespace clrig {

void print_plan(const Run& run) {
  Table table({"scenario", "axes", "driver", "devices", "case"});
  for (const auto& cell : run.manifest.cells) {
    table.add({cell.what.scenario, to_text(cell.what.axes), cell.driver, join(cell.devices),
               case_id(cell.what, cell.devices)});
  }
  table.print();
}

void print_plan_as_json(const Run& run, const Catalogue& catalogue) {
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
                       {"estimate_s", 0.0}});
    }
    Json& entry = cases[position->second];
    entry["drivers"].push_back(cell.driver);
    entry["estimate_s"] = entry["estimate_s"].get<double>() +
                          (catalogue.scenario(scenario).estimate(axes).count() * run.planned(cell));
  }
  const Plan& plan = run.manifest.plan;
  emit(dump({{"drivers", plan.drivers}, {"trials", plan.trials}, {"cases", cases}}, 2) + '\n');
}

}  // namespace clrig
