#include "harness/runner/sizing_run.hpp"

#include <fmt/format.h>

#include "harness/analysis/sizing/search.hpp"
#include "harness/drivers/host.hpp"
#include "harness/model/inputs.hpp"
#include "harness/results/reader.hpp"
#include "harness/runner/resume.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

constexpr std::int64_t most_workers = 64;

RunOptions with_default_scenario(RunOptions options) {
  options = with_plan_resolved(std::move(options));
  if (!options.what && !options.program.empty()) options.what = sizing::sweep_scenario;
  return options;
}

bool is_sweep(const Case& what) {
  return what.scenario == sizing::sweep_scenario && !what.axes.contains("rate") &&
         text_at(what.axes, "placement") == "one";
}

bool sets_axis(const Draft& draft, const char* axis) {
  return contains(draft.overrides, axis, &Sweep::axis) ||
         std::ranges::any_of(draft.cases,
                             [&](const DraftCase& one) { return contains(one.sweeps, axis, &Sweep::axis); });
}

// Adds the cell to the run if it is new. False if its device is wedged.
bool run_next_trial(Cell cell, RunWriter& writer, PlanRunner& runner) {
  cell.id = cell_id(cell, this_host().name);
  cell.trials = 0;
  const Run& run = writer.run();
  if (!contains(run.manifest.cells, cell.id, &Cell::id)) writer.add_cell(cell);
  return runner.trial(cell, run.planned(*find_by(run.manifest.cells, cell.id, &Cell::id))).has_value();
}

}  // namespace

SizingRun::SizingRun(const RunOptions& options, sizing::SizingRequest question, const Catalogue& catalogue,
                     RunCallbacks callbacks)
    : options_(with_default_scenario(options)),
      question_(std::move(question)),
      catalogue_(&catalogue),
      callbacks_(std::move(callbacks)),
      request_(read_request(
          options_, catalogue, callbacks_.on_note,
          {sizing::run_purpose, [this](Plan& plan, const Draft& draft) { adapt(plan, draft); }})),
      driver_set_(request_.drivers, request_.hang_after,
                  {options_.allow_device_changes, options_.allow_shared_gpu}, request_.beside) {
  if (request_.resumes) {
    check_resumable(planned(), driver_set_, catalogue);
  } else {
    choose_cells();
  }
  Words models{this_host().cpu};
  for (const DriverRecord& driver : driver_set_.drivers()) {
    for (const Device& device : driver.devices) add_once(models, device.model);
  }
  sizing::check_prices(question_.prices, models);
}

// Fills in what the user left to the search.
void SizingRun::adapt(Plan& plan, const Draft& draft) const {
  if (options_.resume && !options_.what) return;
  const bool has_other = contains(plan.cases, sizing::sweep_scenario, &Case::scenario);
  const std::size_t left_out = std::erase_if(plan.cases, [](const Case& what) {
    return what.scenario != sizing::ceiling_scenario && !is_sweep(what);
  });
  if (std::ranges::none_of(plan.cases, is_sweep)) {
    throw UsageError(R"(size needs a case of "{}" that is flat out on one device, and {} has none{})",
                     sizing::sweep_scenario, options_.what.value_or(""),
                     has_other ? "; size chooses the rate itself, and placement must be one" : "");
  }
  if (left_out > 0)
    callbacks_.on_note(fmt::format("Leaving out {} that sizing cannot use", counted(left_out, "case")));
  // A way of sharing that is unsupported is no option, and the answer says so.
  plan.required.clear();

  std::vector<Case> cases;
  Words jobs;
  for (Case what : plan.cases) {
    // Otherwise a step has no latency.
    if (question_.p99_ms && what.axes.contains("in_flight") && !sets_axis(draft, "in_flight"))
      what.axes["in_flight"] = 1;
    if (is_sweep(what)) add_once(jobs, to_text(sizing::job_of(what.axes)));
    if (is_sweep(what) && !sets_axis(draft, "seconds")) what.axes["seconds"] = 2;
    cases.push_back(what);
    for (std::int64_t count = 2; count <= most_workers && is_sweep(what) && !sets_axis(draft, "processes");
         count *= 2)
      cases.emplace_back(what).axes["processes"] = count;
  }
  if (jobs.size() > 1)
    throw UsageError("a demand is for one job, and {} has {}; choose with --set AXIS=VALUE:\n  {}",
                     options_.what.value_or(""), jobs.size(), join(jobs, "\n  "));
  plan.cases = std::move(cases);
}

// Of each model of device, only the first is measured.
void SizingRun::choose_cells() {
  Manifest& manifest = request_.run.manifest;
  manifest.cells = make_cells(manifest.plan, *catalogue_, this_host().name, driver_set_.drivers());
  std::map<std::pair<std::string, std::string>, std::string> first_of_model;
  std::erase_if(manifest.cells, [&](const Cell& cell) {
    const DeviceName device = driver_set_.config_for(cell.driver, cell.devices).devices.at(0);
    const std::string model = uses_opencl(cell.what.axes) ? device.model : "";
    return first_of_model.try_emplace({cell.driver, model}, device.id).first->second != device.id;
  });
  if (manifest.cells.empty())
    throw std::runtime_error(R"(nothing could run: no OpenCL device was found; see "clrig doctor")");
  for (Cell& cell : manifest.cells) cell.trials = 0;
}

Run SizingRun::run(std::optional<Seconds> budget) const {
  RunWriter writer =
      request_.resumes ? RunWriter(planned().path) : RunWriter(planned().path, planned().manifest);
  const Run& run = writer.run();
  // A resumed run may reach another answer.
  fs::remove(run.path / report_file);
  sizing::SearchTime time = sizing::search_time(budget);
  Time deadline = began_ + ticks(time.budget);
  for (const Trial& trial : run.trials) deadline -= ticks(Seconds(trial.duration_s));
  callbacks_.on_note(fmt::format("Measuring for up to {}{}",
                                 duration_text(std::max(Seconds{}, Seconds(deadline - began_))),
                                 budget ? "" : ", or longer until an answer is confirmed"));
  try {
    const auto listener = callbacks_.listener_for(run);
    PlanRunner runner(writer, driver_set_, *catalogue_, *listener);
    deadline += runner.waited();
    for (const Cell& cell : run.manifest.cells) {
      if (cell.what.scenario != sizing::ceiling_scenario || run.planned(cell) > 0) continue;
      if (catalogue_->scenario(cell.what.scenario).estimate(cell.what.axes) < time.budget / 4) {
        writer.plan_trials({cell.id}, 1);
      } else {
        listener->remark("The budget is too small for " + title_of(cell.what, cell.devices));
      }
    }
    runner.finish_plan();

    sizing::Search search(question_,
                          options_.trials ? std::optional(run.manifest.plan.trials) : std::nullopt);
    for (std::string aim;;) {
      time.left = deadline - Clock::now();
      auto next = search.next(run, time);
      if (!next) return run;
      if (std::exchange(aim, next->aim) != next->aim) listener->remark(aim);
      if (!run_next_trial(std::move(next->cell), writer, runner))
        throw std::runtime_error("the device has stopped working, so there is no answer; see " +
                                 run.path.string());
    }
  } catch (const Interrupted&) {
    callbacks_.on_note("Interrupted. To go on, repeat the command with --resume --out " +
                       quoted_words({run.path}));
    throw;
  }
}

}  // namespace clrig
