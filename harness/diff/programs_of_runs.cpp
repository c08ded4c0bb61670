#include "harness/diff/programs_of_runs.hpp"

#include <set>

#include "harness/drivers/device_lock.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/host.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/model/cells.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

// The program or the trace that a trial with those axes runs. Empty if it runs neither.
std::string subject_of(const Axes& axes) {
  return to_text(lookup_or(axes, axes.contains(trace_axis) ? trace_axis : command_axis, std::string()));
}

// A trial of the same program or trace under that driver, if they all passed.
const Trial* passed_trial(const Run& run, const Axes& axes, const std::string& driver) {
  const auto trials = filtered(run.cell_trials(), [&](const Trial* trial) {
    return trial->driver.name == driver && subject_of(trial->axes) == subject_of(axes);
  });
  const auto has_passed = [](const Trial* trial) { return trial->outcome == Outcome::pass; };
  return !trials.empty() && std::ranges::all_of(trials, has_passed) ? trials.front() : nullptr;
}

TrialResult incident_for(const Trial& passed, Outcome outcome, Failure failure, bool is_emulated) {
  failure.message = masking::masked(failure.message);
  return {
      {.scenario = kernel_diff_scenario,
       .axes = {{"workload", std::string(command_workload)}, {command_axis, passed.axes.at(command_axis)}},
       .host = this_host().name,
       .started = timestamp(),
       .driver = passed.driver,
       .device = passed.device,
       .devices = {{passed.device}},
       .outcome = outcome,
       .emulated = is_emulated,
       .failure = std::move(failure)}};
}

TrialResult incident_for(const Trial& passed, const DiffResult& result, const KernelFinding& finding) {
  constexpr std::array outcomes{Outcome::wrong_result, Outcome::crash, Outcome::hang, Outcome::api_error};
  const Outcome outcome = outcomes.at(static_cast<std::size_t>(finding.kind));
  const std::string kernel = finding.kernel.value_or("");
  const std::string place =
      finding.launch ? fmt::format("kernel {:.100}, launch {}", kernel, *finding.launch) : "a program";
  return incident_for(passed, outcome,
                      {.phase = Phase::verify,
                       .check = trace::kernel_check(kernel),
                       .message = fmt::format("{}, replayed with the inputs that it had under {}: {}", place,
                                              result.good.driver, finding.message),
                       .signature = fmt::format("{}:{}", name_of(outcome), trace::kernel_check(kernel)),
                       .diagnosis = masking::masked(join(finding.notes, " "))},
                      result.is_emulated());
}

// What could not be decided is one incident that is `unsupported`.
std::vector<TrialResult> compare_program(const DriverSet& drivers, const Case& what, const Trial& baseline,
                                         const Trial& candidate) {
  const auto undecided = [&](const std::string& reason) {
    return incident_for(candidate, Outcome::unsupported,
                        {.phase = Phase::verify, .message = reason, .signature = "unsupported:kernel"},
                        baseline.emulated || candidate.emulated);
  };
  try {
    const DiffResult result = diff_program(side_of(drivers, baseline.driver.name, {}, baseline.device.id),
                                           side_of(drivers, candidate.driver.name, {}, candidate.device.id),
                                           masking::command_with_secrets(what).value_or(Command{}),
                                           {.runs_program_on_suspect = false}, [](const std::string&) {});
    auto incidents = map_to_vector(result.findings, [&](const KernelFinding& finding) {
      return incident_for(candidate, result, finding);
    });
    if (!result.undecided.empty())
      incidents.push_back(undecided(
          fmt::format("kernel {:.100}: {}", result.undecided[0].kernel, result.undecided[0].reason)));
    return incidents;
  } catch (const std::runtime_error& error) {
    return {undecided(split(error.what(), '\n')[0])};
  }
}

}  // namespace

void compare_unchecked_programs(RunWriter& writer, const DriverSet& drivers, const MessageCallback& on_note) {
  const Run& run = writer.run();
  if (!run.compares_drivers()) return;
  const Words& names = run.manifest.plan.drivers;
  std::set<std::string> seen;
  for (const Case& what : run.manifest.plan.cases) {
    if (!what.command || what.command->checks_result() || what.command->devices || what.command->unobserved)
      continue;
    const Trial* baseline = passed_trial(run, what.axes, names.front());
    if (!seen.insert(subject_of(what.axes)).second || baseline == nullptr) continue;
    for (const std::string& driver : Words(names.begin() + 1, names.end())) {
      const Trial* candidate = passed_trial(run, what.axes, driver);
      const bool is_known = std::ranges::any_of(run.records(), [&](const Trial* record) {
        return record->scenario == kernel_diff_scenario && record->driver.name == driver &&
               subject_of(record->axes) == subject_of(what.axes);
      });
      if (is_known || candidate == nullptr) continue;
      on_note(printable(
          fmt::format("{} has no check, so its kernels' results under {} are compared with those under {}",
                      subject_of(what.axes), driver, names.front())));
      for (TrialResult& incident : compare_program(drivers, what, *baseline, *candidate))
        writer.add_incident(std::move(incident));
    }
  }
}

std::map<std::string, std::string> reproducers_for(const Run& run, const Trial& failed,
                                                   const MessageCallback& on_note) {
  if (subject_of(failed.axes).empty())
    throw UsageError("--reproducer is for a fault of your own program or trace, and this is neither");
  const auto opened =
      failed.axes.contains(trace_axis) ? trace::open_checked(subject_of(failed.axes)) : nullptr;
  Words names = filtered(run.manifest.plan.drivers, [&](const std::string& driver) {
    return driver != failed.driver.name && passed_trial(run, failed.axes, driver) != nullptr;
  });
  if (names.empty() && !opened)
    throw UsageError("--reproducer needs a run in which the program passed under another driver");
  names.resize(std::min<std::size_t>(names.size(), 1));
  names.push_back(failed.driver.name);
  const auto known = known_drivers();
  const DriverSet drivers(
      map_to_vector(names, [&](const std::string& name) { return driver_named(known, name, run.path); }),
      Seconds(run.manifest.plan.hang_after_s));
  const Side bad = side_of(drivers, names.back(), {}, failed.device.id);
  const Side good = side_of(drivers, names.front(), {}, failed.device.id);
  const DeviceLock lock = lock_devices({good.origin.device, bad.origin.device}, on_note);
  const Supervisor scratch;
  const fs::path folder = scratch.scratch() / "reproducers";
  const DiffSettings settings{.folder = folder, .runs_program_on_suspect = false};
  const auto command =
      masking::command_with_secrets({.axes = failed.axes, .command = run.command(failed.axes)});
  const DiffResult result = opened ? diff_trace(names.size() > 1 ? std::optional(good) : std::nullopt, bad,
                                                opened, settings, on_note)
                                   : diff_program(good, bad, command.value_or(Command{}), settings, on_note);
  std::map<std::string, std::string> files;
  for (const KernelFinding& finding : result.findings) {
    if (!finding.reproducer) continue;
    for (const fs::path& file : files_matching(fs::path(*finding.reproducer).parent_path(), "*"))
      files[file.lexically_relative(folder)] = read_input(file);
  }
  if (files.empty())
    throw std::runtime_error(
        R"(no launch of the program shows the fault by itself, so there is no reproducer; "clrig diff" says more)");
  return files;
}

}  // namespace clrig::diff
