#include <fmt/format.h>

#include <array>
#include <cmath>

#include "harness/cluster/scheduler.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

constexpr std::array own_commands{"arguments",  "batch_name", "error",        "executable",
                                  "initialdir", "output",     "requirements", "should_transfer_files"};

// Escapes text as a submit file's value, so that no macro in it is expanded.
std::string literal(const std::string& text) {
  // "$$(" is expanded again at the match, and a backslash at the end would join the next line.
  if (text.find_first_of("\n\r") != std::string::npos || text.find("$$") != std::string::npos ||
      text.ends_with('\\'))
    throw UsageError(
        R"(HTCondor cannot be given "{}", since it has a line break, $$ or a trailing backslash)", text);
  return join(split(text, '$'), "$(DOLLAR)");
}

std::string quoted(const std::string& text) {
  return '"' + join(split(join(split(text, '\\'), R"(\\)"), '"'), R"(\")") + '"';
}

// Removes "TARGET." from a constraint, since in condor_status the machine is not the target.
std::string about_machine(std::string constraint) {
  constexpr std::string_view scope = "target.";
  for (std::size_t at = 0; (at = lower_case(constraint).find(scope)) != std::string::npos;)
    constraint.erase(at, scope.size());
  return constraint;
}

double number_in(const std::string& text) {
  return parse_number<double>(text).value_or(0);
}

struct Machine {
  Node node;
  bool busy = false;
};

struct Queued {
  std::string node;
  double cpus = 0;
  double gpus = 0;
  double memory_mib = 0;
};

// Why no machine can run the job, or empty if one may. HTCondor would let such a job wait for ever.
std::string why_unmatched(const Queued& job, const std::vector<Machine>& machines) {
  bool any = false;
  for (const auto& [node, busy] : machines) {
    if ((!job.node.empty() && node.name != job.node) || node.cpus < job.cpus || node.gpus < job.gpus ||
        node.memory_mib < job.memory_mib)
      continue;
    if (busy) return "";
    any = true;
  }
  return any ? "no machine matches the job, though some are idle; machines must share this host's file system"
             : "no machine has the processors, GPUs and memory that it asks for";
}

class HtCondor : public Scheduler {
 public:
  explicit HtCondor(JobRequest request) : request_(std::move(request)) {
    if (request_.partition)
      throw UsageError("--partition: HTCondor has none; choose machines with --constraint");
    for (const auto& option : request_.options) {
      const std::string name = lower_case(trim(option.substr(0, option.find('='))));
      if (name.empty() || name.size() == trim(option).size() ||
          name.find_first_of(" \t:@") != std::string::npos ||
          option.find_first_of("\n\r") != std::string::npos || trim(option).ends_with('\\')) {
        throw UsageError(
            R"(--scheduler-option takes one line of a submit file, such as request_memory=8GB, not "{}")",
            option);
      }
      if (contains(own_commands, name))
        throw UsageError("--scheduler-option: clrig sets {} itself; see clrig run --help", name);
    }
  }

  [[nodiscard]] std::vector<Node> nodes() const override { return map_to_vector(machines(), &Machine::node); }

  [[nodiscard]] std::string describe(const Submission& job) const override {
    const auto seconds = std::ceil(job.time_limit.count());
    Words lines{fmt::format("request_gpus = {}", job.gpus),
                // With the default lease, HTCondor would wait 40 minutes for a dead node.
                "job_lease_duration = 300",
                fmt::format("periodic_hold = JobStatus == 2 && time() - EnteredCurrentStatus > {}", seconds),
                R"(periodic_hold_reason = "it ran out of time")"};
    if (job.exclusive) {
      lines.insert(lines.end(),
                   {"request_cpus = TARGET.TotalSlotCpus", "request_memory = TARGET.TotalSlotMemory"});
    } else {
      if (job.cpus > 0) lines.push_back(fmt::format("request_cpus = {}", job.cpus));
      if (job.memory_mib > 0) lines.push_back(fmt::format("request_memory = {}", job.memory_mib));
    }
    // The user's options come after these, and so override them.
    lines.insert(lines.end(), request_.options.begin(), request_.options.end());
    const auto command = job_command(job);
    lines.insert(lines.end(), {"executable = " + literal(command[0]), "arguments = " + command[1] + " .",
                               "initialdir = " + literal(job.folder), fmt::format("output = {}", output_file),
                               fmt::format("error = {}", output_file), "should_transfer_files = NO",
                               "batch_name = " + job.name, "requirements = " + literal(requirements(job))});
    if (job.node) lines.push_back("+ClrigNode = " + literal(quoted(*job.node)));
    return join(lines, "\n") + "\nqueue\n";
  }

  [[nodiscard]] std::string submit(const Submission& job) const override {
    const std::string answer = run_client({"condor_submit", "-terse", "-"}, describe(job));
    for (const auto& row : rows_in(answer, ' ', 3)) {
      if (row[1] == "-" && parse_number<double>(row[0])) return row[0];
    }
    throw SchedulerError("condor_submit gave no job id: " + answer);
  }

  [[nodiscard]] std::map<std::string, JobStatus> statuses(const std::string& prefix) const override {
    const std::string output =
        run_client({"condor_q", "-constraint",
                    fmt::format("substr(JobBatchName, 0, {}) == {}", prefix.size(), quoted(prefix)), "-af:jt",
                    "JobBatchName", "JobStatus", "LastRejMatchReason", R"(ClrigNode ?: "")", "RequestCpus",
                    "RequestGPUs", "RequestMemory", "HoldReason"});
    std::map<std::string, JobStatus> found;
    std::optional<std::vector<Machine>> pool;
    for (const auto& row : rows_in(output, '\t', 9)) {
      JobStatus& status = found[row[1]] = {std::string(trim(row[0])), JobState::running, "is running"};
      if (row[2] == "5") status = {status.id, JobState::held, fmt::format("was held ({})", row[8])};
      if (row[2] == "3") status = {status.id, JobState::failed, "was cancelled"};
      if (row[2] != "1") continue;
      status = {status.id, JobState::waiting, "is waiting"};
      if (!row[3].starts_with("no match")) continue;
      if (!pool) pool = machines();
      const std::string why =
          why_unmatched({row[4], number_in(row[5]), number_in(row[6]), number_in(row[7])}, *pool);
      if (!why.empty()) status = {status.id, JobState::stuck, fmt::format("cannot start ({})", why)};
    }
    return found;
  }

  [[nodiscard]] std::optional<JobStatus> final_status(const std::string& id) const override {
    const auto rows = rows_in(run_client({"condor_history", id, "-limit", "1", "-af:t", "JobStatus",
                                          "ExitCode", "ExitSignal", "RemoveReason"}),
                              '\t', 4);
    if (rows.empty()) return std::nullopt;
    const Words& row = rows[0];
    if (row[0] == "3") return JobStatus{id, JobState::failed, fmt::format("was cancelled ({})", row[3])};
    if (row[1] == "0") return JobStatus{id, JobState::finished, ""};
    return JobStatus{id, JobState::failed,
                     parse_number<int>(row[1]) ? fmt::format("failed (exit status {})", row[1])
                                               : fmt::format("failed (signal {})", row[2])};
  }

  void cancel(const Words& ids) const override {
    Words words{"condor_rm"};
    words.insert(words.end(), ids.begin(), ids.end());
    run_client(words);
  }

 private:
  [[nodiscard]] std::vector<Machine> machines() const {
    Words words{"condor_status", "-af:t",     "Machine",   "State",
                "Activity",      "TotalCpus", "TotalGPUs", "TotalMemory"};
    if (request_.constraint)
      words.insert(words.begin() + 1, {"-constraint", about_machine(*request_.constraint)});
    std::map<std::string, Machine> by_name;
    for (const auto& row : rows_in(run_client(words), '\t', 6)) {
      const Node node{row[0], "drained", static_cast<int>(number_in(row[3])),
                      static_cast<int>(number_in(row[4])), number_in(row[5])};
      Machine& machine = by_name.try_emplace(row[0], Machine{node}).first->second;
      if (row[1] != "Drained") machine.node.obstacle.clear();
      if (row[1] != "Unclaimed" && row[1] != "Drained") machine.busy = true;
    }
    return map_values(std::move(by_name));
  }

  [[nodiscard]] std::string requirements(const Submission& job) const {
    Words clauses;
    if (request_.constraint) clauses.push_back('(' + *request_.constraint + ')');
    if (job.node) clauses.push_back("Machine == " + quoted(*job.node));
    for (const auto& node : request_.excluded) clauses.push_back("Machine != " + quoted(node));
    return clauses.empty() ? "true" : join(clauses, " && ");
  }

  JobRequest request_;
};

}  // namespace

std::unique_ptr<Scheduler> htcondor_scheduler(const JobRequest& request) {
  return std::make_unique<HtCondor>(request);
}

}  // namespace clrig
