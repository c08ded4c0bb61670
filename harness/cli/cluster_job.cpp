// The node's side of `clrig run --on`: an ordinary sitting, on the devices that the job was given.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "harness/cli/options.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/cli/summaries.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/cluster/dispatch.hpp"
#include "harness/cluster/stored.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/drivers/node.hpp"
#include "harness/process/interrupts.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/text.hpp"

namespace clrig::cluster_job_command {
namespace {

// A number that no GPU has.
constexpr const char* no_gpu = "10000";

struct JobCommand {
  std::string folder;
};

// HTCondor gives a job no PATH, HOME or USER, and GPUs by names that no driver knows. `service` is there to
// find what a job's own variables break, so it lists devices without them.
void furnish(const JobContext& job, const JobOrder& order) {
  const auto& cases = order.manifest.plan.cases;
  const bool as_login = std::ranges::count(cases, "service", &Case::scenario) == std::ssize(cases);
  remember_login(order.terms.login);
  const Environment login = login_variables(job);
  for (const auto& [name, value] : job.variables) {
    if (as_login && !is_job_variable(name) && is_storable(name) && !login.contains(name))
      ::unsetenv(name.c_str());
    const auto has = [&value = value](const char* part) { return value.find(part) != std::string::npos; };
    if (is_visibility_variable(name) && (has("CUDA") || has("OCL") || has("share")))
      ::setenv(name.c_str(), join(job.gpus, ",").c_str(), 1);
  }
  for (const auto& [name, value] : login) ::setenv(name.c_str(), value.c_str(), as_login ? 1 : 0);
}

std::vector<Driver> drivers_for(const JobOrder& order) {
  std::vector<Driver> known = order.terms.drivers;
  for (auto& driver : known_drivers()) {
    if (driver.origin == Origin::system && std::ranges::count(known, driver.name, &Driver::name) == 0)
      known.push_back(std::move(driver));
  }
  const Plan& plan = order.manifest.plan;
  if (!plan.drivers_named) return known;
  std::vector<Driver> named;
  named.reserve(plan.drivers.size());
  for (const auto& name : plan.drivers) named.push_back(driver_named(known, name, "this node"));
  return named;
}

// Those that show fewer GPUs when the job's variables name none have applied them.
std::vector<std::string> obedient_drivers(std::vector<Driver> drivers, const Bench& bench) {
  const auto gpus = [](const Bench& listed, const std::string& name) {
    return std::ranges::count_if(std::ranges::find(listed.drivers(), name, &DriverRecord::name)->devices,
                                 [](const Device& device) { return device.type != "cpu"; });
  };
  std::erase_if(drivers, [&](const Driver& driver) { return gpus(bench, driver.name) == 0; });
  if (drivers.empty()) return {};
  for (const auto& variable : own_environment()) {
    // One that the driver's own variables outrank says nothing of the job's GPUs.
    for (Driver& driver : drivers) {
      if (is_visibility_variable(variable.first)) driver.env.emplace(variable.first, no_gpu);
    }
  }
  const Bench blind(drivers, bench.hang_after());
  std::vector<std::string> names;
  for (const auto& record : blind.drivers()) {
    const bool broke = record.outcome == Outcome::crash || record.outcome == Outcome::hang ||
                       record.outcome == Outcome::harness_error;
    if (!broke && gpus(blind, record.name) < gpus(bench, record.name)) names.push_back(record.name);
  }
  return names;
}

// Nodes differ, so a selector need not match on all of them.
Plan plan_here(Plan plan, const std::vector<DriverRecord>& drivers) {
  auto matching = plan.devices;
  std::erase_if(matching, [&](const std::string& selector) {
    return std::ranges::none_of(drivers, [&](const DriverRecord& driver) {
      return std::ranges::any_of(driver.devices,
                                 [&](const Device& device) { return selects(selector, device); });
    });
  });
  if (!matching.empty()) plan.devices = matching;
  return plan;
}

// Other nodes' trials would hide that a driver had none here. One that failed to list devices is a finding.
void check_drivers(const Run& run, const JobOrder& order, const std::vector<DriverRecord>& drivers,
                   const JobContext& job) {
  const std::string given = job.gpus.empty() ? "no GPU" : "the GPUs " + join(job.gpus);
  for (const auto& driver : drivers) {
    const bool added = std::ranges::count(order.terms.drivers, driver.name, &Driver::name) > 0;
    const bool needed =
        run.manifest.plan.drivers_named || (added && driver.outcome == Outcome::harness_error);
    if (!needed || is_failure(driver.outcome) || run.has_cells(driver.name)) continue;
    throw std::runtime_error(
        driver.failure
            ? fmt::format("driver {}: {}", driver.name, describe_failure(driver.outcome, *driver.failure))
            : fmt::format("driver {} has no chosen device that the job may use; it was given {}", driver.name,
                          given));
  }
  if (run.manifest.cells.empty() && std::ranges::none_of(drivers, is_failure, &DriverRecord::outcome))
    throw std::runtime_error("there is no OpenCL device that the job may use; it was given " + given);
}

void check_likeness(const fs::path& folder, const JobOrder& order, const Bench& bench,
                    const Catalogue& catalogue) {
  for (const Case& what : order.manifest.plan.cases) {
    const WorkloadInfo* workload = catalogue.workload_of(what.axes);
    if (workload == nullptr) continue;
    const auto version = order.terms.workloads.find(workload->name);
    if (version == order.terms.workloads.end() || version->second != workload->version)
      throw std::runtime_error(fmt::format(R"(clrig has another version of "{}" here)", workload->name));
  }
  for (const auto& [name, digest] : programs_of(order.manifest.plan, catalogue)) {
    if (const auto sent = order.terms.programs.find(name);
        sent != order.terms.programs.end() && sent->second == digest)
      continue;
    throw std::runtime_error(
        fmt::format("the program of {} is not the one that was submitted; keep it unchanged in a folder that "
                    "the nodes share",
                    name));
  }
  Run earlier{folder.parent_path().parent_path(), {.sittings = order.manifest.sittings}};
  std::erase_if(earlier.manifest.sittings,
                [](const Sitting& one) { return one.host.name != this_host().name; });
  check_resumable(earlier, bench, catalogue);
}

// Returns what to say of a job that could not do all of its work.
std::string sit(const fs::path& folder, const JobContext& job, const JobOrder& order) {
  const auto catalogue = Catalogue::load();
  const auto drivers = drivers_for(order);
  const JobTerms& terms = order.terms;
  const Bench bench(drivers, Seconds(terms.hang_after_s), {terms.device_changes, terms.shared_gpu});
  check_likeness(folder, order, bench, catalogue);
  const auto usable = assigned_devices(bench.drivers(), job.gpus, obedient_drivers(drivers, bench));

  Run run{folder, order.manifest};
  Manifest& manifest = run.manifest;
  manifest.sittings.clear();
  manifest.plan.drivers = names_in(drivers);
  manifest.cells = make_cells(plan_here(manifest.plan, usable), catalogue, this_host().name, usable);
  check_drivers(run, order, usable, job);
  if (const auto missing = unlisted_gpus(usable, job.gpus); missing > 0) {
    throw std::runtime_error(fmt::format("no driver lists {} of the GPUs that it was given, which are {}",
                                         missing, join(job.gpus)));
  }
  plan_rounds(manifest.cells, order, catalogue);

  RunWriter writer(folder, manifest);
  ProgressLine progress(writer.run());
  Sitter sitter(writer, bench, catalogue, progress);
  if (manifest.cells.empty()) return "found no driver that could list its devices";
  return sitter.finish_plan(order.earlier) ? "" : "had a device that stopped working";
}

Exit execute(const JobCommand& command) {
  const auto& job = this_job();
  if (!job) throw UsageError(R"("clrig job" is started by a scheduler; see "clrig run --on")");
  const fs::path folder = fs::weakly_canonical(fs::absolute(command.folder));
  const auto order = read_stored<JobOrder>(folder / order_file);
  // Its order is out of date, and it may be on another node.
  if (fs::exists(folder / begun_file)) {
    if (!fs::exists(folder / ended_file))
      replace_file(folder / ended_file, "was pre-empted or lost its node, and was started again\n");
    return Exit::unable;
  }
  furnish(*job, order);
  if (!job->node.empty()) name_this_host(job->node);
  replace_file(folder / begun_file, this_host().name + '\n');

  std::string trouble;
  try {
    trouble = sit(folder, *job, order);
  } catch (const std::exception& error) {
    // If the scheduler is ending the job, that is the reason, and the scheduler will give it.
    sleep_for(std::chrono::seconds(1));
    complain(error.what());
    trouble = fmt::format("could not do its work ({})", printable(error.what()));
  }
  replace_file(folder / ended_file, trouble + '\n');
  return trouble.empty() ? Exit::ok : Exit::unable;
}

void define(const Parser& app) {
  Subcommand<JobCommand>(app, "job", "What a scheduler starts on a node for run --on")
      .option("folder", "", &JobCommand::folder, "The job's folder in the run");
}

const RegisterSubcommand registration("job", define);

}  // namespace
}  // namespace clrig::cluster_job_command
