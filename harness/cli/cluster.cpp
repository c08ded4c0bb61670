#include "harness/cli/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "harness/cli/flags.hpp"
#include "harness/cluster/job_manager.hpp"
#include "harness/cluster/job_secrets.hpp"
#include "harness/cluster/job_settings.hpp"
#include "harness/cluster/stored.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/output/terminal.hpp"
#include "harness/results/reader.hpp"
#include "harness/results/writer.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

int count_of(const std::string& text, const char* flag, int least) {
  if (const auto count = parse_number<int>(text); count && *count >= least) return *count;
  throw UsageError(fmt::format(R"({} takes a whole number from {}, not "{}")", flag, least, text));
}

double seconds_of(const std::string& text, const char* flag) {
  constexpr Seconds year = std::chrono::hours(24 * 365);
  if (const auto time = parse_duration(text); time && *time >= Seconds(1) && *time <= year)
    return time->count();
  throw UsageError(fmt::format(R"({} takes a time with its unit, such as 30m or 2h, not "{}")", flag, text));
}

Words node_names(const Words& lists, const char* flag) {
  Words names;
  for (const auto& list : lists) {
    for (const auto& name : split(list, ',')) {
      if (name.empty() || name.find_first_of("[]/ ") != std::string::npos)
        throw UsageError(
            fmt::format(R"({} takes the names of nodes, with commas between, not "{}")", flag, list));
      add_once(names, name);
    }
  }
  return names;
}

// On a resume, flags outrank what was asked before.
void apply_cluster_flags(const ClusterOptions& cluster, JobRequest& request) {
  if (cluster.partition) request.partition = cluster.partition->empty() ? Flag() : cluster.partition;
  if (cluster.constraint) request.constraint = cluster.constraint->empty() ? Flag() : cluster.constraint;
  if (cluster.gpus) request.gpus = count_of(*cluster.gpus, "--gpus", 0);
  if (cluster.cpus) request.cpus = count_of(*cluster.cpus, "--cpus", 1);
  if (cluster.jobs) request.jobs = count_of(*cluster.jobs, "--jobs", 1);
  if (cluster.time_limit) request.time_limit_s = seconds_of(*cluster.time_limit, "--time-limit");
  if (cluster.queue_limit) request.queue_limit_s = seconds_of(*cluster.queue_limit, "--queue-limit");
  if (!cluster.scheduler_options.empty()) request.options = cluster.scheduler_options;
  std::erase(request.options, "");
  if (!cluster.excluded.empty()) request.excluded = node_names(cluster.excluded, "--exclude");
  request.exclusive = request.exclusive || cluster.exclusive;
}

bool holds_state(const RunOptions& command) {
  std::error_code ignored;
  return command.resume && command.out && fs::exists(fs::path(*command.out) / state_file, ignored) &&
         fs::exists(fs::path(*command.out) / manifest_file, ignored);
}

[[noreturn]] void refuse_resume(const RunRequest& request, const std::string& reason) {
  throw UsageError(fmt::format("cannot resume {}: {}", request.run.path.string(), reason));
}

// Once there are trials, or jobs that may have made some, the rest must be like them.
bool has_begun(const RunRequest& request, const ClusterState& state) {
  return !request.run.manifest.sittings.empty() || !std::ranges::all_of(state.jobs, &SubmittedJob::over);
}

ClusterState state_for(const RunRequest& request, const ClusterOptions& cluster) {
  const fs::path& folder = request.run.path;
  const auto refuse = [&](const std::string& reason) { refuse_resume(request, reason); };
  if (request.resumes && !fs::exists(folder / state_file)) refuse("it was not made with --on");
  // A ledger alone is left by a clrig that was killed before it wrote the run, and may be replaced.
  if (!request.resumes && fs::exists(folder / state_file)) {
    try {
      read_stored<ClusterState>(folder / state_file);
    } catch (const UsageError&) {
      throw UsageError((folder / state_file).string() +
                       " is not clrig's, and would be replaced; choose another --out");
    }
  }
  ClusterState state = request.resumes ? read_stored<ClusterState>(folder / state_file)
                                       : ClusterState{.token = fmt::format("{:08x}", std::random_device{}())};
  if (cluster.on) {
    const auto kind = from_name<SchedulerKind>(*cluster.on);
    if (!kind) {
      throw UsageError(fmt::format(R"(--on: no scheduler "{}"; {})", *cluster.on,
                                   suggestion(*cluster.on, {"slurm", "htcondor"})));
    }
    if (request.resumes && *kind != state.request.scheduler)
      refuse(fmt::format("it was made on {}", name_of(state.request.scheduler)));
    state.request.scheduler = *kind;
  }
  const Words named = node_names(cluster.nodes, "--node");
  if (!request.resumes) state.nodes = named;
  if (request.resumes &&
      ((cluster.each_node && state.nodes.empty()) || (!named.empty() && named != state.nodes)))
    refuse("its nodes were chosen otherwise; --exclude gives one up");
  const auto gpus = state.request.gpus;
  apply_cluster_flags(cluster, state.request);
  // The devices that it no longer got would count as done.
  if (!request.run.manifest.cells.empty() && state.request.gpus != gpus)
    refuse("it has cells already, so --gpus must stay as it was");
  const auto is_excluded = [&](const auto& node) {
    return std::ranges::count(state.request.excluded, node) > 0;
  };
  if (request.resumes && !state.nodes.empty() && std::ranges::all_of(state.nodes, is_excluded))
    refuse("--exclude would leave none of its nodes; start a new run on others");
  return state;
}

// Those that jobs may be given, or could be if they were up.
std::vector<Node> candidates(const Scheduler& scheduler, const JobRequest& request, const Plan& plan) {
  auto nodes = scheduler.nodes();
  const int gpus = wants_gpus(request, plan, nodes) ? request.gpus.value_or(1) : 0;
  std::erase_if(nodes, [&](const Node& node) {
    return node.gpus < gpus || std::ranges::count(request.excluded, node.name) > 0;
  });
  return nodes;
}

std::vector<SubmittedJob> start_plan(const ClusterOptions& cluster, const std::vector<Node>& nodes,
                                     const Plan& plan, const Catalogue& catalogue, ClusterState& state) {
  if (nodes.empty()) {
    throw UsageError(
        fmt::format("{} has no node in that partition that meets the constraint and has the GPUs",
                    name_of(state.request.scheduler)));
  }
  for (const auto& name : state.nodes) {
    if (std::ranges::count(nodes, name, &Node::name) > 0) continue;
    throw UsageError(fmt::format(R"(--node: "{}" is not among the nodes that match; {})", name,
                                 suggestion(name, names_in(nodes))));
  }
  std::size_t usable = 0;
  for (const Node& node : nodes) {
    if (node.obstacle.empty()) ++usable;
    if (!cluster.each_node) continue;
    if (node.obstacle.empty()) {
      state.nodes.push_back(node.name);
    } else {
      note(fmt::format("Leaving out {}, which is {}", node.name, node.obstacle));
      state.left_out[node.name] = node.obstacle;
    }
  }
  if (usable == 0) throw std::runtime_error("none of the nodes that match takes jobs now");
  return first_jobs(state, plan, catalogue, usable);
}

void print_pending_jobs(const std::vector<PendingJob>& pending_jobs, const Scheduler& scheduler,
                        bool as_json) {
  Json jobs = Json::array();
  for (const auto& [job, order, submission] : pending_jobs) {
    const std::string text = masking::masked(job.trouble ? *job.trouble : scheduler.describe(submission));
    const auto& cases = order.manifest.plan.cases;
    jobs.push_back({{"number", job.number},
                    {"node", encode(job.node)},
                    {"cases", encode(cases)},
                    {"rounds", order.rounds},
                    {"submission", text}});
    if (as_json) continue;
    print_line(fmt::format("Job {}{}:", job.number, job.node ? " on " + *job.node : ""));
    for (std::size_t i = 0; i < cases.size(); ++i) {
      print_line(fmt::format("  {} {}, {}", cases[i].scenario, to_text(cases[i].axes),
                             counted(static_cast<std::size_t>(order.rounds[i]), "round")));
    }
    for (const auto& line : split(trim(text), '\n')) print_line("    " + line);
  }
  if (as_json) {
    emit(dump({{"jobs", jobs}}, 2) + '\n');
  } else {
    print_line(counted(pending_jobs.size(), "job") + " to submit");
  }
}

void announce(const std::vector<PendingJob>& pending_jobs, const Scheduler& scheduler,
              const ClusterState& state) {
  bool shares = false;
  for (const PendingJob& pending_job : pending_jobs) {
    if (pending_job.job.over) continue;
    // What the scheduler cannot be given is refused before anything is written.
    std::ignore = scheduler.describe(pending_job.submission);
    shares = shares || !pending_job.submission.exclusive;
  }
  note(fmt::format("Submitting {} to {}", counted(pending_jobs.size(), "job"),
                   name_of(state.request.scheduler)));
  if (shares)
    note("Other jobs may share their nodes and disturb the timings; --exclusive asks for whole nodes");
}

}  // namespace

void add_cluster_options(const Parser& parser, ClusterOptions& options) {
  parser.option("--on", "SCHEDULER", options.on, "Run as jobs of slurm or htcondor; the flags below need it");
  parser.option("--jobs", "N", options.jobs,
                "Share the cases among at most N jobs (default: one for each node)");
  parser.flag("--each-node", options.each_node, "Run the whole plan on each usable node that matches");
  parser.option("--node", "NAME,...", options.nodes, "Run the whole plan on each of these nodes");
  parser.option("--exclude", "NAME,...", options.excluded, "Do not use these nodes, nor wait for them");
  parser.option("--partition", "NAME", options.partition, "Slurm's partition");
  parser.option("--constraint", "TEXT", options.constraint, "Slurm's features, or HTCondor's requirements");
  parser.option("--gpus", "N", options.gpus, "For each job (default: 1, or all if each node runs the plan)");
  parser.option("--cpus", "N", options.cpus, "For each job (default: its GPUs' part of a node)");
  parser.flag("--exclusive", options.exclusive, "Ask for whole nodes");
  parser.option("--time-limit", "TIME", options.time_limit,
                "For each job, such as 2h (default: from the plan)");
  parser.option("--queue-limit", "TIME", options.queue_limit, "Give up a job that has not started by then");
  parser.option("--scheduler-option", "TEXT", options.scheduler_options,
                "An option of sbatch, or a line of HTCondor's submit file; may be repeated");
}

bool is_for_cluster(const RunOptions& command, const ClusterOptions& cluster) {
  if (cluster.on || holds_state(command)) return true;
  if (cluster.partition || cluster.constraint || cluster.gpus || cluster.cpus || cluster.jobs ||
      cluster.time_limit || cluster.queue_limit || !cluster.nodes.empty() || !cluster.excluded.empty() ||
      !cluster.scheduler_options.empty() || cluster.each_node || cluster.exclusive)
    throw UsageError("the flags about jobs and nodes need --on slurm or --on htcondor");
  return false;
}

std::optional<fs::path> run_on_cluster(const RunOptions& command, const ClusterOptions& cluster,
                                       const Catalogue& catalogue) {
  if (command.budget || !command.only.empty())
    throw UsageError("--budget and --only do not go with --on, since cells are made on the nodes");
  if (static_cast<int>(cluster.each_node) + static_cast<int>(!cluster.nodes.empty()) +
          static_cast<int>(cluster.jobs.has_value()) >
      1)
    throw UsageError("--jobs, --each-node and --node exclude one another");

  // Before the run is read, so that nothing can change it afterwards.
  Descriptor lock =
      holds_state(command) && !command.dry_run ? lock_folder(command.out.value_or("")) : Descriptor();
  RunRequest request = read_request(command, catalogue, {.elsewhere = true});
  request.run.trials = {};
  const fs::path& folder = request.run.path;
  Manifest& manifest = request.run.manifest;
  refuse_links(folder, {state_file, jobs_folder});
  ClusterState state = state_for(request, cluster);
  const auto scheduler = scheduler_for(state.request);
  if (request.resumes && manifest.outstanding.empty() && !command.dry_run) return folder;
  masking::mask_scheduler_options(state.request.options);
  JobSettings terms = job_settings_for(manifest.plan, request.drivers, catalogue);
  terms.hang_after_s = request.hang_after.count();
  terms.device_changes = command.allow_device_changes;
  terms.shared_gpu = command.allow_shared_gpu;
  if (const auto changed = changed_setting(state.terms, terms); changed && has_begun(request, state))
    refuse_resume(request, *changed + " has changed; start a new run with another --out");
  state.terms = std::move(terms);
  if (request.resumes && !state.request.options.empty())
    note("The run's scheduler options: " + quoted_words(state.request.options));
  // Unless they are named, each node has the drivers that it has.
  if (!request.resumes && !manifest.plan.drivers_named) manifest.plan.drivers = names_in(state.terms.drivers);

  const auto nodes = candidates(*scheduler, state.request, manifest.plan);
  auto fresh = request.resumes ? std::vector<SubmittedJob>()
                               : start_plan(cluster, nodes, manifest.plan, catalogue, state);
  if (!request.resumes && !command.dry_run) lock = claim_folder(folder);
  std::optional<masking::JobSecrets> secrets;
  if (!command.dry_run) secrets.emplace(manifest.plan, request.drivers, state);
  const JobManager::Tell tell = [&](const std::string& line) {
    if (!command.dry_run) note(line);
  };
  JobManager manager(folder, std::move(lock), std::move(manifest), state, catalogue, *scheduler, tell);
  manager.look();
  const auto pending_jobs = manager.propose(std::move(fresh), nodes);
  if (command.dry_run) {
    print_pending_jobs(pending_jobs, *scheduler, command.json);
    return std::nullopt;
  }
  announce(pending_jobs, *scheduler, state);
  const std::string advice = "To finish: clrig run --resume --out " + quoted_words({folder.string()});
  try {
    manager.carry_out(pending_jobs);
  } catch (const Interrupted&) {
    note("Interrupted. " + advice);
    throw;
  }
  const auto left = manager.outstanding();
  for (const auto& line : left) note("Outstanding: " + line);
  if (!left.empty()) note(advice);
  for (const auto& node : state.request.excluded) {
    if (std::ranges::count(state.nodes, node) > 0)
      note(fmt::format("{} is excluded, so the run does not wait for what it lacks", node));
  }
  return folder;
}

}  // namespace clrig
