#include "harness/runner/run_request.hpp"

#include <fmt/format.h>

#include <random>
#include <set>

#include "harness/drivers/discovery.hpp"
#include "harness/drivers/job_context.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/plan/cells.hpp"
#include "harness/plan/commands.hpp"
#include "harness/plan/image_check.hpp"
#include "harness/plan/shipped.hpp"
#include "harness/plan/validate.hpp"
#include "harness/results/reader.hpp"
#include "harness/results/writer.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// Flags override the plan.
void apply_flags(const RunOptions& command, Draft& draft) {
  if (!command.drivers.empty()) draft.drivers.clear();
  for (const auto& name : command.drivers) draft.drivers.push_back({name, "--driver"});
  if (!command.devices.empty()) draft.devices = command.devices;
  if (command.beside) draft.beside = {*command.beside, "--beside"};
  if (command.trials) draft.trials = from_flag(command.trials, "--trials");
  if (command.hang_after) draft.hang_after = from_flag(command.hang_after, "--hang-after");
  if (command.seed) draft.seed = from_flag(command.seed, "--seed");
  for (const auto& text : command.sets) draft.overrides.push_back(parse_set_flag(text));
  if (command.program.empty() && command.with.empty()) return;
  draft.program = draft.commands.emplace_back(command_from_flags(command.program, command.with)).name;
}

void add_driver_variables(const Words& sweeps, Draft& draft) {
  if (sweeps.empty()) return;
  if (draft.drivers.empty()) throw UsageError("--env needs --driver, the driver whose variable it sets");
  for (const auto& driver : std::vector(draft.drivers)) {
    for (const auto& name : with_variables(driver.value, sweeps)) draft.drivers.push_back({name, "--env"});
  }
}

// Whatever the command repeats of the stored plan must agree with it.
void check_same_plan(const RunOptions& command, const Draft& draft, const Plan& asked, const Run& stored) {
  const Plan& plan = stored.manifest.plan;
  const auto require = [&](bool holds, const char* part) {
    if (holds) return;
    const std::string advice =
        stored.manifest.purpose
            ? "repeat the command that made it"
            : fmt::format(R"("clrig run --resume --out {}" finishes it as it was planned)",
                          stored.path.string());
    throw UsageError("cannot resume {} with other {}; {}", stored.path.string(), part, advice);
  };
  require((!command.what && command.sets.empty() && command.program.empty()) || asked.cases == plan.cases,
          "cases");
  require(!asked.drivers_named || !command.only.empty() || asked.drivers == plan.drivers, "drivers");
  std::set<std::string> ids;
  for (const Cell& cell : stored.manifest.cells) ids.insert(case_id(cell.what, cell.devices));
  require(command.only.empty() || ids == std::set(command.only.begin(), command.only.end()), "cases");
  require(asked.devices.empty() || asked.devices == plan.devices, "devices");
  require(!asked.beside || asked.beside == plan.beside, "--beside");
  require(!draft.trials || asked.trials == plan.trials, "trials");
  require(seed_of(draft).value_or(stored.manifest.seed) == stored.manifest.seed, "seed");
}

// Only the run folder names the programs that a resumed run will start, so the user is told of them.
void note_programs(const Plan& stored, const MessageCallback& on_note) {
  std::set<std::string> programs;
  for (const Case& what : stored.cases) {
    if (what.command) programs.insert(quoted_words(what.command->run));
  }
  for (const auto& words : programs) on_note(printable("The run's program: " + masking::masked(words)));
}

Manifest new_manifest(const Draft& draft, const Plan& plan, const Catalogue& catalogue) {
  Manifest manifest{
      .seed = seed_of(draft).value_or(std::random_device{}()), .plan = plan, .metrics = catalogue.metrics()};
  for (const auto* all : {&catalogue.workloads(), &catalogue.benchmarks()}) {
    for (const auto& work : *all) manifest.rate_metrics[work.name] = work.rate.name;
  }
  for (const Case& what : plan.cases) declare_rate_of(what, manifest);
  return manifest;
}

void check_folder(const RunOptions& command, const fs::path& folder, bool taken) {
  if (command.resume && !command.out)
    throw UsageError("--resume needs --out, the folder of the run to finish");
  if (taken && !command.resume) {
    throw UsageError("{} already holds a run; add --resume to finish it, or choose another --out",
                     folder.string());
  }
  if (command.resume && !taken && !command.what)
    throw UsageError("{} holds no run to resume; name a plan to start one there", folder.string());
}

}  // namespace

fs::path folder_for(const std::optional<std::string>& out) {
  if (out == "") throw UsageError("--out is empty");
  if (out) return *out;
  std::string name = timestamp();
  std::erase(name, ':');
  fs::path folder = fs::path("clrig-runs") / name;
  for (int copy = 2; fs::exists(folder); ++copy) folder.replace_filename(fmt::format("{}-{}", name, copy));
  return folder;
}

bool names_a_plan(const std::string& word) {
  std::error_code ignored;
  return contains(registered_scenarios(), word, &Scenario::name) ||
         contains(shipped_plans(), word, &ShippedPlan::name) ||
         (fs::is_regular_file(word, ignored) &&
          (word.ends_with(".toml") || !can_access(word, Access::execute)));
}

RunOptions with_plan_resolved(RunOptions options) {
  if (options.what || options.program.size() != 1 || !options.with.empty() ||
      !names_a_plan(options.program[0]))
    return options;
  options.what = std::exchange(options.program, {})[0];
  return options;
}

void declare_rate_of(const Case& what, Manifest& manifest) {
  if (!what.command) return;
  const Metric rate = rate_metric_of(*what.command);
  manifest.rate_metrics[rate_key(what.axes)] = rate.name;
  if (!contains(manifest.metrics, rate.name, &Metric::name)) manifest.metrics.push_back(rate);
}

Run new_run(const std::optional<std::string>& out, const Catalogue& catalogue, const char* purpose) {
  Run run{folder_for(out), new_manifest({}, {}, catalogue)};
  if (holds_run(run.path)) throw UsageError(run.path.string() + " already holds a run; choose another --out");
  run.manifest.purpose = purpose;
  return run;
}

RunRequest read_request(const RunOptions& options, const Catalogue& catalogue, const MessageCallback& on_note,
                        const RequestPurpose& purpose) {
  const RunOptions command = with_plan_resolved(options);
  const fs::path folder = folder_for(command.out);
  const bool taken = holds_run(folder);
  check_folder(command, folder, taken);

  // The drivers are read first, so that a driver's secret is known if a command has it too.
  auto known = known_drivers();
  Draft draft = command.what ? draft_for(*command.what, catalogue) : read_plan_file(default_plan());
  apply_flags(command, draft);
  add_driver_variables(command.driver_variables, draft);
  const auto expect = [&](const std::string& name) {
    if (purpose.elsewhere && !contains(known, name, &Driver::name)) known.push_back({name, Origin::system});
  };
  for (const auto& driver : draft.drivers) expect(driver.value);
  Plan plan = validate(draft, catalogue, known);
  if (purpose.adapt) purpose.adapt(plan, draft);
  check_images(plan, !purpose.elsewhere);
  // Only the jobs will know the cells, of which each case makes at least one.
  if (purpose.elsewhere && command.only.empty())
    check_trial_count(plan.cases.size() * static_cast<std::size_t>(plan.trials));

  RunRequest request{.run = taken
                                ? read_run_to_resume(folder, purpose.elsewhere ? Detail::judged : Detail::all)
                                : Run{folder, new_manifest(draft, plan, catalogue)},
                     .resumes = taken,
                     .has_trials = draft.trials.has_value()};
  auto& made_by = request.run.manifest.purpose;
  if (taken && made_by != purpose.command) {
    throw UsageError(R"(cannot resume {}: it was made by "clrig {}"; repeat that command)", folder.string(),
                     made_by.value_or("run"));
  }
  made_by = purpose.command;
  if (taken) check_same_plan(command, draft, plan, request.run);
  const Plan& final_plan = request.run.manifest.plan;
  if (taken) note_programs(final_plan, on_note);
  // Throws if a stored command's secret has not been given again.
  for (const Case& what : final_plan.cases) masking::secrets_of(what);
  const auto compares_with_login = [](const Case& what) {
    return scenario_or_blank(what.scenario).needs_login_environment;
  };
  if (!purpose.elsewhere && std::ranges::all_of(final_plan.cases, compares_with_login) && adopt_login())
    known = known_drivers();
  for (const auto& name : final_plan.drivers) {
    expect(name);
    request.drivers.push_back(driver_named(known, name, folder.string()));
  }
  if (final_plan.beside && purpose.elsewhere)
    throw UsageError("--beside does not go with --on; name both drivers with --driver");
  if (final_plan.beside) request.beside = driver_named(known, *final_plan.beside, folder.string());
  request.hang_after = Seconds(hang_after_of(draft).value_or(final_plan.hang_after_s));
  return request;
}

}  // namespace clrig
