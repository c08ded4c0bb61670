#include "harness/diff/programs_of_runs.hpp"

#include <set>

#include "harness/drivers/device_lock.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/host.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/model/cells.hpp"
#include "harness/trace/build_options.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

// The trials of that program under that driver.
std::vector<const Trial*> trials_of(const Run& run, const std::string& command, const std::string& driver) {
  return filtered(run.cell_trials(), [&](const Trial* trial) {
    return trial->driver.name == driver && trial->axes.contains(command_axis) &&
           to_text(trial->axes.at(command_axis)) == command;
  });
}

bool have_all_passed(const std::vector<const Trial*>& trials) {
  return !trials.empty() &&
         std::ranges::all_of(trials, [](const Trial* trial) { return trial->outcome == Outcome::pass; });
}

TrialResult incident_for(const Trial& passed, const DiffResult& result, const KernelFinding& finding) {
  constexpr std::array outcomes{Outcome::wrong_result, Outcome::crash, Outcome::hang, Outcome::api_error};
  const Outcome outcome = outcomes.at(static_cast<std::size_t>(finding.kind));
  const std::string kernel = finding.kernel.value_or("");
  Failure failure{
      .phase = Phase::verify,
      .check = "kernel",
      .message = masking::masked(fmt::format(
          "{}, replayed with the inputs that it had under {}: {}",
          finding.launch ? fmt::format("kernel {:.100}, launch {}", kernel, *finding.launch) : "a program",
          result.good.driver, finding.message)),
      .signature = fmt::format("{}:kernel:{:.60}", name_of(outcome), trace::plain_file_name(kernel)),
      .diagnosis = masking::masked(join(finding.notes, " "))};
  return {
      {.scenario = kernel_diff_scenario,
       .axes = {{"workload", std::string(command_workload)}, {command_axis, passed.axes.at(command_axis)}},
       .host = this_host().name,
       .started = timestamp(),
       .driver = passed.driver,
       .device = passed.device,
       .devices = {{passed.device}},
       .outcome = outcome,
       .emulated = result.is_emulated(),
       .failure = std::move(failure)}};
}

void compare_program(RunWriter& writer, const DriverSet& drivers, const Case& what, const Trial& baseline,
                     const Trial& candidate, const MessageCallback& on_note) {
  const std::string subject =
      printable(fmt::format("{} under {}", to_text(what.axes.at(command_axis)), candidate.driver.name));
  on_note(
      fmt::format("The program has no check, so its kernels' results are compared with those under {}: {}",
                  baseline.driver.name, subject));
  try {
    const DiffResult result = diff_program(side_of(drivers, baseline.driver.name, {}, baseline.device.id),
                                           side_of(drivers, candidate.driver.name, {}, candidate.device.id),
                                           masking::command_with_secrets(what).value_or(Command{}),
                                           {.runs_program_on_suspect = false}, [](const std::string&) {});
    for (const KernelFinding& finding : result.findings)
      writer.add_incident(incident_for(candidate, result, finding));
    on_note(fmt::format(
        "{} of {} replayed: {} at fault{}", result.replayed,
        result.launches == 1 ? "1 launch" : fmt::format("{} launches", result.launches),
        counted(result.findings.size(), "kernel"),
        result.status() == Exit::ok
            ? ""
            : fmt::format(R"(, {} undecided; "clrig diff" has the details)", result.undecided.size())));
  } catch (const std::runtime_error& error) {
    on_note(printable(
        fmt::format("The kernels' results could not be compared: {}", split(error.what(), '\n')[0])));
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
    const std::string name = to_text(what.axes.at(command_axis));
    const auto baseline = trials_of(run, name, names.front());
    if (!seen.insert(name).second || !have_all_passed(baseline)) continue;
    for (const std::string& driver : Words(names.begin() + 1, names.end())) {
      const auto trials = trials_of(run, name, driver);
      const bool is_known = std::ranges::any_of(run.records(), [&](const Trial* record) {
        return record->scenario == kernel_diff_scenario && record->driver.name == driver &&
               to_text(record->axes.at(command_axis)) == name;
      });
      if (!is_known && have_all_passed(trials))
        compare_program(writer, drivers, what, *baseline.front(), *trials.front(), on_note);
    }
  }
}

std::map<std::string, std::string> reproducers_for(const Run& run, const Trial& failed,
                                                   const MessageCallback& on_note) {
  const auto command = run.command(failed.axes);
  if (!command) throw UsageError("--reproducer is for a fault of your own program, and this is not one");
  const Words& names = run.manifest.plan.drivers;
  const auto good = std::ranges::find_if(names, [&](const std::string& driver) {
    return driver != failed.driver.name &&
           have_all_passed(trials_of(run, to_text(failed.axes.at(command_axis)), driver));
  });
  if (good == names.end())
    throw UsageError("--reproducer needs a run in which the program passed under another driver");
  const auto known = known_drivers();
  const DriverSet drivers(
      {driver_named(known, *good, run.path), driver_named(known, failed.driver.name, run.path)},
      Seconds(run.manifest.plan.hang_after_s));
  const Side bad = side_of(drivers, failed.driver.name, {}, failed.device.id);
  const Side reference = side_of(drivers, *good, {}, failed.device.id);
  const DeviceLock lock = lock_devices({reference.origin.device, bad.origin.device}, on_note);
  const Supervisor scratch;
  const fs::path folder = scratch.scratch() / "reproducers";
  const DiffResult result = diff_program(
      reference, bad,
      masking::command_with_secrets({.axes = failed.axes, .command = command}).value_or(Command{}),
      {.folder = folder, .runs_program_on_suspect = false}, on_note);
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
