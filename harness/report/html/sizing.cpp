// How to share a device, and how many devices serve the demand, by set-up and by workers on each.
#include <cstdlib>

#include "harness/analysis/sizing/sentences.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/report/sharing_ranking.hpp"

namespace clrig::report {
namespace {

Json setup_model(const sizing::Setup& setup, const std::vector<sizing::Fit>& counts, int chosen, Page& page) {
  Json model{
      {"title", setup.title()}, {"emulated", setup.emulated}, {"chosen", chosen}, {"counts", Json::array()}};
  const auto shown = chosen_by(counts, page.limits.items,
                               [&](const sizing::Fit& fit) { return std::abs(fit.processes - chosen); });
  for (const sizing::Fit* fit : shown) model["counts"].push_back(encode(*fit));
  page.omissions.add("sizing", shown.size(), counts.size(), "counts of a set-up are listed.",
                     page.input.command("size", "--demand RATE"));
  return model;
}

}  // namespace

Json sizing_model(Page& page) {
  const auto& sized = page.input.sizing;
  if (!sized) return nullptr;
  const std::size_t most = (page.limits.charts + 3) / 4;
  Json setups = Json::array();
  for (const sizing::Option& option : sized->options) {
    if (setups.size() == most) break;
    Json model = setup_model(option.setup, option.counts, option.fit.processes, page);
    model["devices"] = sizing::devices_text(option);
    model["workers"] =
        counted_workers(static_cast<std::size_t>(option.fit.processes), option.setup.sharing_mode);
    model["cost_per_hour"] = encode(option.cost_per_hour);
    model["remarks"] = sizing::remarks_on(option);
    model["warnings"] = option.warnings;
    if (option.fit.basis != sizing::FitBasis::confirmed) model["confirm"] = option.confirm_command;
    model["confirm_host"] = option.confirm_host;
    setups.push_back(std::move(model));
  }
  for (const auto& [setup, counts] : sized->rejected) {
    if (setups.size() < most) setups.push_back(setup_model(setup, counts, 0, page));
  }
  page.omissions.add("sizing", setups.size(), sized->options.size() + sized->rejected.size(),
                     "set-ups are listed, the best first.", page.input.command("size", "--demand RATE"));
  return {{"question", sized->job.empty() ? "" : sizing::question_of(*sized)},
          {"answer", sizing::answer_of(*sized)},
          {"unit", sized->unit},
          {"notes", sized->notes},
          {"setups", setups}};
}

Json sharing_model(Page& page) {
  Json rankings = Json::array();
  for (std::size_t run = 0; run < page.input.request.runs.size(); ++run) {
    if (!page.input.is_current(run)) continue;
    for (const SharingRanking& ranking : rank_sharing(page.input.request.runs[run]))
      rankings.push_back(encode(ranking));
  }
  page.omissions.cut(rankings, page.limits.charts, "sharing", "rankings are listed.",
                     page.input.export_command());
  return rankings;
}

}  // namespace clrig::report
