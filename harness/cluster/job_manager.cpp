#include "harness/cluster/job_manager.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/cluster/stored.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr int most_refusals = 3;

bool is_usable(const std::vector<Node>& nodes, const std::string& name) {
  const auto node = std::ranges::find(nodes, name, &Node::name);
  return node != nodes.end() && node->obstacle.empty();
}

}  // namespace

Campaign::Campaign(const fs::path& folder, Descriptor lock, Manifest manifest, Ledger ledger,
                   const Catalogue& catalogue, const Scheduler& scheduler, Tell tell)
    : folder_(fs::weakly_canonical(fs::absolute(folder))),
      writes_(lock),
      merger_(folder, std::move(lock), std::move(manifest)),
      ledger_(std::move(ledger)),
      catalogue_(&catalogue),
      scheduler_(&scheduler),
      tell_(std::move(tell)) {
  const auto& cases = merger_.manifest().plan.cases;
  for (std::size_t i = 0; i < cases.size(); ++i) positions_.emplace(case_key(cases[i], catalogue), i);
  for (int number = 0; Job& job : ledger_.jobs) {
    if (job.number != ++number ||
        std::ranges::any_of(job.cases, [&](auto one) { return one >= cases.size(); }))
      throw UsageError(fmt::format("{} is not of this run", (folder / ledger_file).string()));
    gather(job);
  }
}

fs::path Campaign::folder_of(const Job& job) const {
  return folder_ / jobs_folder / fmt::format("{:04}", job.number);
}

// With the folder in it, so that a copy of a run does not take the original's jobs for its own.
std::string Campaign::prefix() const {
  return fmt::format("clrig-{:.12}-", stable_hash(ledger_.token + folder_.string()));
}

std::string Campaign::title_of(const Job& job) const {
  const auto node = job.ran_on ? job.ran_on : job.node;
  return fmt::format("job {}{}{}", job.number,
                     job.id ? fmt::format(" ({} {})", name_of(ledger_.request.scheduler), *job.id) : "",
                     node ? " on " + *node : "");
}

bool Campaign::is_busy() const {
  return !std::ranges::all_of(ledger_.jobs, &Job::over);
}

void Campaign::gather(Job& job) try {
  const fs::path folder = folder_of(job);
  if (!fs::exists(folder / manifest_file)) return;
  std::vector<PlacedCell> cells;
  const Manifest manifest = merger_.take(folder);
  Drivers& drivers = drivers_[job.number] = {manifest.plan.drivers};
  for (const Cell& cell : manifest.cells) {
    drivers.measured.insert(cell.driver);
    measured_.insert(cell.driver);
    if (const auto position = positions_.find(case_key(cell.what, *catalogue_)); position != positions_.end())
      cells.push_back({cell.id, position->second, cell.trials.value_or(manifest.plan.trials)});
  }
  placed_[job.number] = std::move(cells);
} catch (const UsageError& error) {
  // While it is being written, a network file system may show anything.
  if (job.over) job.trouble = fmt::format("left results that cannot be read ({})", error.what());
}

std::optional<std::string> Campaign::driver_missed_by(int job) const {
  const auto drivers = drivers_.find(job);
  if (drivers == drivers_.end()) return std::nullopt;
  for (const auto& name : measured_) {
    // A fleet may be mixed, but the cases of one plan must all meet the same drivers.
    const bool expected = ledger_.nodes.empty() || std::ranges::count(drivers->second.present, name) > 0;
    if (expected && !drivers->second.measured.contains(name)) return name;
  }
  return std::nullopt;
}

Returns Campaign::standing() const {
  auto placed = placed_;
  for (auto& [job, cells] : placed) {
    const bool lacks_a_driver = driver_missed_by(job).has_value();
    for (PlacedCell& cell : cells) {
      cell.recorded = merger_.recorded(cell.cell_id);
      cell.lacks_a_driver = lacks_a_driver;
    }
  }
  return standing_of(ledger_, placed, merger_.manifest().plan.trials);
}

std::vector<std::string> Campaign::outstanding() const {
  std::vector<std::string> lines;
  const Returns now = standing();
  for (const Job& job : ledger_.jobs) {
    const auto lacks = now.lacking.find(job.number);
    if (!job.over) {
      lines.push_back(title_of(job) + " has not come back");
    } else if (lacks != now.lacking.end()) {
      const auto driver = driver_missed_by(job.number);
      const std::string fate =
          driver ? fmt::format("had no device under driver {}, unlike other jobs", *driver) : "ended";
      lines.push_back(fmt::format("{} {}, and left {} unfinished", title_of(job), job.trouble.value_or(fate),
                                  counted(lacks->second.size(), "case")));
      if (driver && !job.trouble) lines.back() += "; mend the node, or --exclude it";
    }
  }
  return lines;
}

// The ledger first, since a run without one could not be resumed.
void Campaign::save() {
  store(folder_ / ledger_file, ledger_);
  const Returns now = standing();
  merger_.replan(now.trials);
  std::map<std::string, std::string> untested;
  for (const auto& [node, obstacle] : ledger_.left_out) untested[node] = "it was " + obstacle;
  for (const auto& node : now.given_up) untested[node] = "it was given up with --exclude";
  merger_.commit(outstanding(), std::move(untested));
}

std::vector<Job> Campaign::successors(const Returns& standing, const std::vector<Node>& nodes) const {
  std::vector<Job> jobs;
  for (const auto& [number, rounds] : standing.lacking) {
    const Job& before = ledger_.jobs.at(static_cast<std::size_t>(number) - 1);
    if (!before.over) continue;
    Job next{.number = static_cast<int>(ledger_.jobs.size() + jobs.size()) + 1};
    for (const auto& entry : rounds) next.cases.push_back(entry.first);
    if (!ledger_.nodes.empty()) {
      next.node = before.node;
    } else if (const auto cells = placed_.find(number); cells != placed_.end() && before.ran_on) {
      const auto has_trials = [&](const PlacedCell& cell) { return merger_.recorded(cell.cell_id) > 0; };
      if (std::ranges::any_of(cells->second, has_trials) && is_usable(nodes, *before.ran_on))
        next.node = before.ran_on;
    }
    jobs.push_back(std::move(next));
  }
  return jobs;
}

JobOrder Campaign::order_for(const Job& job, const Returns& standing) const {
  const Manifest& whole = merger_.manifest();
  JobOrder order{.manifest = {.seed = whole.seed,
                              .plan = whole.plan,
                              .metrics = whole.metrics,
                              .rate_metrics = whole.rate_metrics},
                 .terms = ledger_.terms};
  std::map<std::size_t, int> rounds;
  std::set<std::string> hosts;
  for (const Job& before : ledger_.jobs) {
    if (!ledger_.nodes.empty() && before.node != job.node) continue;
    if (const auto lacks = standing.lacking.find(before.number); lacks != standing.lacking.end())
      rounds.insert(lacks->second.begin(), lacks->second.end());
    const auto cells = placed_.find(before.number);
    if (cells == placed_.end()) continue;
    for (const PlacedCell& cell : cells->second) {
      const int count = merger_.recorded(cell.cell_id);
      if (count == 0 || !std::ranges::binary_search(job.cases, cell.position)) continue;
      order.earlier[cell.cell_id] = count;
      hosts.insert(before.ran_on.value_or(""));
    }
  }
  order.manifest.plan.cases.clear();
  for (const std::size_t position : job.cases) {
    order.manifest.plan.cases.push_back(whole.plan.cases[position]);
    order.rounds.push_back(rounds.try_emplace(position, whole.plan.trials).first->second);
  }
  for (const Sitting& sitting : whole.sittings) {
    if (hosts.erase(sitting.host.name) > 0) order.manifest.sittings.push_back(sitting);
  }
  return order;
}

std::vector<Proposal> Campaign::propose(std::vector<Job> fresh, const std::vector<Node>& nodes) {
  const Returns now = standing();
  std::vector<Proposal> proposals;
  for (Job& job : fresh.empty() ? successors(now, nodes) : std::move(fresh)) {
    if (fs::exists(folder_of(job))) {
      throw UsageError(fmt::format("{} is left from another run, and would pass for this one's; remove it",
                                   folder_of(job).string()));
    }
    std::vector<Node> candidates;
    std::ranges::copy_if(nodes, std::back_inserter(candidates), [&](const Node& node) {
      return node.obstacle.empty() && (!job.node || node.name == job.node);
    });
    Proposal& proposal = proposals.emplace_back(Proposal{job, order_for(job, now)});
    if (candidates.empty()) {
      const auto node = std::ranges::find(nodes, job.node.value_or(""), &Node::name);
      proposal.job.over = true;
      proposal.job.trouble = job.node
                                 ? "was not submitted, since its node is " +
                                       (node == nodes.end() ? "not among those that match" : node->obstacle)
                                 : "was not submitted, since no node takes jobs";
      continue;
    }
    proposal.submission = resources_for(ledger_, job, proposal.order, *catalogue_, candidates);
    proposal.order.gpus = proposal.submission.gpus;
    proposal.submission.name = prefix() + std::to_string(job.number);
    proposal.submission.folder = folder_of(job);
  }
  return proposals;
}

void Campaign::submit(const std::vector<Proposal>& proposals) {
  for (const Proposal& proposal : proposals) ledger_.jobs.push_back(proposal.job);
  save();
  int refusals = 0;
  for (const Proposal& proposal : proposals) {
    Job& job = ledger_.jobs.at(static_cast<std::size_t>(proposal.job.number) - 1);
    throw_if_interrupted();
    if (job.over || refusals == most_refusals) {
      end(job, job.trouble.value_or("was not submitted, after the refusals before it"));
      continue;
    }
    fs::create_directories(folder_of(job));
    store(folder_of(job) / order_file, proposal.order);
    try {
      job.id = scheduler_->submit(proposal.submission);
      refusals = 0;
    } catch (const SchedulerError& error) {
      // A client that timed out may have submitted it all the same, so the queue has the last word.
      watches_[job.number].refusal = error.what();
      ++refusals;
    }
  }
  save();
}

void Campaign::end(Job& job, std::optional<std::string> trouble) {
  job.over = true;
  job.trouble = std::move(trouble);
  gather(job);
  tell_(fmt::format("{} {}; the run has {}", title_of(job), job.trouble.value_or("is done"),
                    counted(merger_.recorded(), "trial")));
}

void Campaign::carry_out(const std::vector<Proposal>& proposals) {
  try {
    submit(proposals);
    wait();
  } catch (const Interrupted&) {
    tell_("Cancelling the jobs");
    withdraw();
    save();
    throw;
  }
  // Those that were given up may have written more as they died.
  for (Job& job : ledger_.jobs) {
    if (job.trouble) gather(job);
  }
  for (const auto& name : merger_.manifest().plan.drivers) {
    if (!measured_.empty() && !measured_.contains(name)) tell_(name + ": no job had a device under it");
  }
  save();
}

}  // namespace clrig
