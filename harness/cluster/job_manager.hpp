// The submit host's side of a run: submitting jobs, watching them, and merging what they write.
#pragma once

#include <functional>
#include <set>

#include "harness/cluster/dispatch.hpp"
#include "harness/results/merge.hpp"

namespace clrig {

// A job that is about to be submitted.
struct Proposal {
  Job job;
  JobOrder order;
  Submission submission;
};

class Campaign {
 public:
  using Tell = std::function<void(const std::string&)>;

  // Reads what earlier jobs have written. Without a `lock` on the folder, it is for propose() alone.
  Campaign(const fs::path& folder, Descriptor lock, Manifest manifest, Ledger ledger,
           const Catalogue& catalogue, const Scheduler& scheduler, Tell tell);

  // Jobs for the work that is lacking and in no queue. `fresh` are those of a new run.
  std::vector<Proposal> propose(std::vector<Job> fresh, const std::vector<Node>& nodes);
  // Submits them, and returns when all jobs are over. An interrupt cancels them, and keeps what they had.
  void carry_out(const std::vector<Proposal>& proposals);

  // Asks the scheduler about the jobs that are not over. Throws SchedulerError.
  void look();
  [[nodiscard]] std::vector<std::string> outstanding() const;

 private:
  // What has been seen of a job in this invocation.
  struct Watch {
    std::string account = "is being submitted";
    std::optional<std::string> refusal;
    Time since = Clock::now();
    std::optional<Time> stuck_since;
    // The id that it has in the queue now.
    std::optional<std::string> queued_as;
  };

  // The names of those on a job's node, and of those among them that it made cells for.
  struct Drivers {
    std::vector<std::string> present;
    std::set<std::string> measured;
  };

  [[nodiscard]] fs::path folder_of(const Job& job) const;
  [[nodiscard]] std::string prefix() const;
  [[nodiscard]] std::string title_of(const Job& job) const;
  [[nodiscard]] bool is_busy() const;
  // One that other jobs measured and this one did not, which their trials would hide.
  [[nodiscard]] std::optional<std::string> driver_missed_by(int job) const;
  [[nodiscard]] Returns standing() const;
  [[nodiscard]] std::vector<Job> successors(const Returns& standing, const std::vector<Node>& nodes) const;
  [[nodiscard]] JobOrder order_for(const Job& job, const Returns& standing) const;

  void submit(const std::vector<Proposal>& proposals);
  void wait();
  void withdraw();
  void gather(Job& job);
  void read_marks();
  void judge(Job& job, JobStatus status);
  void judge_missing(Job& job);
  void check_nodes();
  void end(Job& job, std::optional<std::string> trouble);
  void give_up(Job& job, const std::string& trouble);
  void save();

  fs::path folder_;
  bool writes_;
  Merger merger_;
  Ledger ledger_;
  const Catalogue* catalogue_;
  const Scheduler* scheduler_;
  Tell tell_;
  std::map<std::string, std::size_t> positions_;
  // By job number.
  std::map<int, std::vector<PlacedCell>> placed_;
  std::map<int, Drivers> drivers_;
  std::map<int, Watch> watches_;
  // The drivers that any job made cells for.
  std::set<std::string> measured_;
  // Why a node takes no jobs, as of the last look; empty if it does.
  std::map<std::string, std::string> obstacles_;
};

}  // namespace clrig
