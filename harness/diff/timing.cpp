#include "harness/diff/timing.hpp"

#include <numeric>
#include <random>
#include <set>

#include "harness/analysis/compare/compare.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

// A launch that is slower by less than this is within what waking a thread varies by.
constexpr Tolerance launch_tolerance{0, 20e-6};
constexpr Tolerance build_tolerance{50, 0.5};

// The launches of one kernel that have one shape, or the build of one program.
struct TimedPart {
  bool is_build = false;
  // The launch that stands for them. A build has one for each of its kernels.
  std::vector<const trace::IndexEntry*> entries;
  // The time that it takes in one execution of the program, over the time that is measured.
  double weight = 1;
  // Each trial's time on the good driver, and on the suspect.
  std::array<std::vector<double>, 2> seconds;
  bool is_open = true;

  std::optional<Tolerance> tolerance;

  [[nodiscard]] Metric metric() const {
    const char* name = tolerance ? "short_launch_s" : "launch_s";
    return {is_build ? "build_s" : name, "s", Better::lower, "", true, tolerance};
  }
};

// A change must be proved to exceed a tolerance, which no number of trials does for one that lies near it.
bool is_cleared(const Comparison& row) {
  constexpr double near = 1.25;
  return row.cleared ||
         (row.has_tolerance && row.high && *row.high < near * (1 + (row.margin_percent / 100)));
}

// The first trials are too few to prove anything, so a part that looks slower gets the next ones too.
bool needs_more_trials(const Comparison& row, int trials) {
  if (row.verdict != Verdict::inconclusive) return false;
  return !is_cleared(row) || (trials == first_chosen_trials && row.ratio > 1 + (row.margin_percent / 100));
}

class TimeComparer {
 public:
  TimeComparer(const DriverPair& pair, double margin_percent, DiffResult& result)
      : pair_(&pair), margin_percent_(margin_percent), result_(&result) {
    choose_parts();
  }

  void compare(Seconds budget) {
    if (parts_.empty()) return;
    const Time deadline = Clock::now() + ticks(budget);
    pair_->on_note("Timing the kernels" + std::string(pair_->good != nullptr ? " and builds" : ""));
    screen();
    std::vector<Comparison> rows;
    for (int done = 0, wanted = first_chosen_trials; has_open_part() && wanted <= most_chosen_trials;
         wanted = trials_at_next_analysis(wanted, plan())) {
      pair_->on_note(fmt::format("Taking {} trials of the kernels and builds that may be slower: {}", wanted,
                                 std::ranges::count(parts_, true, &TimedPart::is_open)));
      for (; done < wanted && Clock::now() < deadline; ++done) take_trial();
      if (done < wanted) break;
      rows = analyse();
      for (const Comparison& row : rows) part_of(row).is_open &= needs_more_trials(row, wanted);
    }
    report(rows);
  }

 private:
  [[nodiscard]] static Plan plan() {
    return {.trials = first_chosen_trials, .more_trials = MoreTrials::until_settled};
  }
  [[nodiscard]] bool has_open_part() const { return contains(parts_, true, &TimedPart::is_open); }
  TimedPart& part_of(const Comparison& row) {
    return parts_.at(static_cast<std::size_t>(integer_at(row.axes, "part")));
  }

  void choose_parts() {
    const trace::TraceIndex& index = *pair_->index;
    std::set<trace::ChunkId> guilty_programs;
    std::set<std::pair<trace::ChunkId, std::string>> guilty_kernels;
    for (const KernelFinding& finding : result_->findings) {
      const trace::TracedLaunch launch = pair_->store->launch(finding.record);
      guilty_kernels.emplace(launch.program, launch.kernel);
      guilty_programs.insert(launch.program);
    }
    std::map<std::pair<std::size_t, std::string>, double> totals;
    std::vector<double> recorded(index.kernels.size());
    for (const trace::IndexEntry& entry : index.entries) {
      ++recorded[entry.kernel];
      if (!entry.seconds.empty()) totals[{entry.kernel, entry.shape}] += median(entry.seconds);
    }
    std::map<trace::ChunkId, TimedPart> builds;
    for (const trace::IndexEntry& entry : index.entries) {
      const trace::TracedKernel& kernel = index.kernels[entry.kernel];
      const bool is_timed = entry.seconds.size() >= static_cast<std::size_t>(first_chosen_trials);
      if (pair_->good != nullptr && !guilty_programs.contains(kernel.program) &&
          (is_timed || kernel.name.empty()))
        builds.try_emplace(kernel.program, TimedPart{.is_build = true, .tolerance = build_tolerance})
            .first->second.entries.push_back(&entry);
      if (!is_timed || guilty_kernels.contains({kernel.program, kernel.name})) continue;
      const double total =
          totals[{entry.kernel, entry.shape}] * static_cast<double>(kernel.launches) / recorded[entry.kernel];
      TimedPart& part = parts_.emplace_back(TimedPart{false, {&entry}, total / median(entry.seconds)});
      if (median(entry.seconds) * margin_percent_ / 100 < launch_tolerance.absolute)
        part.tolerance = launch_tolerance;
    }
    append_all(parts_, map_values(std::move(builds)));
  }

  // Times the open parts in one new process.
  void measure(std::size_t side) {
    std::map<const trace::IndexEntry*, std::size_t> positions;
    ReplayRequest request{.mode = trace::ReplayMode::time, .other_device = pair_->index->traits};
    for (const TimedPart& part : parts_) {
      if (!part.is_open) continue;
      request.has_empty_caches |= part.is_build;
      for (const auto* entry : part.entries) {
        if (positions.try_emplace(entry, positions.size()).second) request.items.push_back({entry->launch});
      }
    }
    const auto replayed = replay(side == 0 ? *pair_->good : *pair_->bad, *pair_->store, request);
    for (TimedPart& part : parts_) {
      if (part.is_open)
        add_time(part, side, map_to_vector(part.entries, [&](const auto* entry) {
                   return replayed[positions.at(entry)];
                 }));
    }
  }

  // A part that the driver cannot run is closed, since the comparison of results has reported it.
  void add_time(TimedPart& part, std::size_t side, const std::vector<Replayed>& launches) {
    double sum = 0;
    for (const Replayed& one : launches) {
      if (!one.answer) leave_undecided(part, "it could not be timed: " + one.obstacle());
      if (!one.answer || one.answer->skipped) {
        part.is_open = false;
        return;
      }
      sum += part.is_build ? one.answer->build_seconds : one.answer->seconds.at(0);
    }
    part.seconds.at(side).push_back(sum);
  }

  void take_trial() {
    const std::size_t first = random_() % 2;
    for (const std::size_t side : {first, 1 - first}) {
      if (side == 1 || pair_->good != nullptr) measure(side);
    }
  }

  // One trial closes the parts that are no slower. It is not used again, so the choice cannot bias the test.
  void screen() {
    take_trial();
    for (TimedPart& part : parts_) {
      if (!part.is_open) continue;
      const auto& stored = part.entries.front()->seconds;
      double good = pair_->good != nullptr ? part.seconds[0].at(0) : std::ranges::min(stored);
      // A disturbed trial of the good driver must not hide a slowdown.
      if (!part.is_build) good = std::min(good, median(stored));
      part.is_open =
          part.seconds[1].at(0) > good * (1 + part.metric().margin_at(good, margin_percent_ / 100));
      part.seconds = {};
      if (part.is_open && pair_->good == nullptr) part.seconds[0] = stored;
    }
  }

  // Each part becomes a cell. Stored times are another run, for which `compare` allows more noise.
  [[nodiscard]] std::vector<Comparison> analyse() const {
    const bool is_stored = pair_->good == nullptr;
    const Words names{"good", is_stored ? "good" : "bad"};
    Run empty{.manifest = {.plan = plan()}};
    for (const TimedPart& part : parts_) {
      if (!contains(empty.manifest.metrics, part.metric().name, &Metric::name))
        empty.manifest.metrics.push_back(part.metric());
    }
    empty.manifest.plan.drivers = is_stored ? Words{"good"} : names;
    std::vector<Run> runs(is_stored ? 2 : 1, empty);
    const DeviceName device{is_cpu_id(pair_->bad->origin.device) ? "cpu" : "gpu"};
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      for (const std::size_t side : {0U, 1U}) {
        for (const double seconds : parts_[i].seconds.at(side)) {
          (side == 0 ? runs.front() : runs.back())
              .trials.push_back({.scenario = "diff",
                                 .axes = {{"part", static_cast<std::int64_t>(i)}},
                                 .driver = {names[side]},
                                 .device = device,
                                 .devices = {{device}},
                                 .outcome = Outcome::pass,
                                 .metrics = {{parts_[i].metric().name, seconds}}});
        }
      }
    }
    auto rows = clrig::compare(runs, {.margin_percent = margin_percent_}).comparisons;
    std::erase_if(rows,
                  [](const Comparison& row) { return row.metric == failure_rate_metric || !row.ratio; });
    return rows;
  }

  void leave_undecided(const TimedPart& part, const std::string& reason) {
    trace::add_omission(result_->undecided, pair_->index->kernels[part.entries.front()->kernel].name, reason);
  }

  [[nodiscard]] KernelFinding finding_for(const TimedPart& part, const Comparison& row) const {
    const trace::IndexEntry& entry = *part.entries.front();
    const double good = row.baseline_value.value_or(0);
    const double bad = row.candidate_value.value_or(0);
    KernelFinding finding{.kind = part.is_build ? FindingKind::slower_build : FindingKind::slower,
                          .ratio = row.ratio,
                          .record = entry.launch,
                          .slowdown = Slowdown{good, bad, (bad - good) * part.weight}};
    if (const std::string& name = pair_->index->kernels[entry.kernel].name; !name.empty()) {
      finding.kernel = name;
      finding.launch = entry.number;
    }
    finding.message =
        fmt::format("{} takes {:.3g} times as long, {} ms against {} ms",
                    part.is_build ? "the build of its program" : "a launch (" + entry.shape + ')',
                    row.ratio.value_or(0), figure(1000 * bad), figure(1000 * good));
    return finding;
  }

  // A kernel that is slower in several shapes is one finding, about the shape that costs the most.
  void report(const std::vector<Comparison>& rows) {
    std::map<std::pair<std::size_t, bool>, std::vector<KernelFinding>> by_kernel;
    for (const Comparison& row : rows) {
      const TimedPart& part = part_of(row);
      if (row.verdict == Verdict::worse)
        by_kernel[{part.entries.front()->kernel, part.is_build}].push_back(finding_for(part, row));
      if (is_cleared(row)) part_of(row).is_open = false;
    }
    const auto cost_of = [](const KernelFinding& finding) {
      return finding.slowdown.value_or(Slowdown{}).cost_seconds;
    };
    for (const auto& [kernel, findings] : by_kernel) {
      KernelFinding& worst = result_->findings.emplace_back(std::ranges::max(findings, {}, cost_of));
      const auto costs = map_to_vector(findings, cost_of);
      if (worst.slowdown) worst.slowdown->cost_seconds = std::reduce(costs.begin(), costs.end());
    }
    for (const TimedPart& part : parts_) {
      if (part.is_open)
        leave_undecided(part, std::string(part.is_build ? "its build" : "it") +
                                  " may be slower, but the trials did not decide; --budget allows more");
    }
  }

  const DriverPair* pair_;
  double margin_percent_;
  DiffResult* result_;
  std::vector<TimedPart> parts_;
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace

void compare_times(const DriverPair& pair, double margin_percent, Seconds budget, DiffResult& result) {
  TimeComparer(pair, margin_percent, result).compare(budget);
}

}  // namespace clrig::diff
