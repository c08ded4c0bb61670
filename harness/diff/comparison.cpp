#include "harness/diff/comparison.hpp"

#include <set>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

class ResultComparer {
 public:
  ResultComparer(const DriverPair& pair, DiffResult& result)
      : pair_(&pair), index_(pair.index), result_(&result) {}

  void compare() {
    // Exactly once each and in order, so that a fault which depends on the number of earlier launches strikes
    // where it did in the program.
    const auto first = run_on_bad(addresses_of(index_->entries));
    std::vector<const trace::IndexEntry*> differing;
    std::vector<trace::ReplayItem> items;
    for (std::size_t i = 0; i < first.size(); ++i) {
      const trace::IndexEntry& entry = index_->entries[i];
      if (const auto suspect = differing_results(entry, first[i])) {
        differing.push_back(&entry);
        items.push_back({.launch = entry.launch,
                         .suspect = *suspect,
                         .varying_arguments = kernel_of(entry).varying_arguments});
      }
    }
    if (differing.empty()) return;

    pair_->on_note(
        fmt::format("Checking whether rounding or the kernel explains the {} whose results differ",
                    differing.size() == 1 ? "launch" : fmt::format("{} launches", differing.size())));
    const auto second = run_on_bad(differing);
    for (std::size_t i = 0; i < items.size(); ++i)
      items[i].is_intermittent = second[i].answer.value_or(trace::ReplayAnswer{}).launch == items[i].launch;
    // Each kernel's first launches go first, since the rest need no explaining once it is guilty.
    std::size_t done = 0;
    for (const std::size_t most : {std::size_t{1}, std::size_t{8}, items.size()}) {
      std::vector<std::size_t> counts(index_->kernels.size());
      std::vector<std::size_t> chosen;
      for (std::size_t i = 0; i < items.size(); ++i) {
        const std::size_t rank = counts[differing[i]->kernel]++;
        if (rank >= done && rank < most && !guilty_kernels_.contains(differing[i]->kernel))
          chosen.push_back(i);
      }
      const auto explained = pair_->explain(map_to_vector(chosen, [&](std::size_t i) { return items[i]; }));
      for (std::size_t k = 0; k < chosen.size(); ++k)
        judge(*differing[chosen[k]], explained[k], items[chosen[k]].is_intermittent);
      done = most;
    }
    if (!rounded_kernels_.empty())
      result_->notes.push_back(
          fmt::format("Results differ, within what rounding allows, in: {}.", some_of(rounded_kernels_, 8)));
  }

 private:
  [[nodiscard]] const trace::TracedKernel& kernel_of(const trace::IndexEntry& entry) const {
    return index_->kernels[entry.kernel];
  }

  [[nodiscard]] std::vector<Replayed> run_on_bad(const std::vector<const trace::IndexEntry*>& entries) const {
    const auto item_of = [](const trace::IndexEntry* entry) { return trace::ReplayItem{entry->launch}; };
    return replay(*pair_->bad, *pair_->store,
                  {.items = map_to_vector(entries, item_of), .other_device = index_->traits});
  }

  void leave_undecided(const trace::IndexEntry& entry, const std::string& reason) {
    const trace::TracedKernel& kernel = kernel_of(entry);
    if (!guilty_kernels_.contains(entry.kernel) && !failed_programs_.contains(kernel.program))
      trace::add_omission(result_->undecided, kernel.name, reason);
  }

  KernelFinding& add_finding(const trace::IndexEntry& entry, FindingKind kind) {
    guilty_kernels_.insert(entry.kernel);
    KernelFinding& finding =
        result_->findings.emplace_back(KernelFinding{.kind = kind, .record = entry.launch});
    if (!kernel_of(entry).name.empty()) {
      finding.kernel = kernel_of(entry).name;
      finding.launch = entry.number;
    }
    return finding;
  }

  // Records a failure, and returns the suspect's results if they need explaining.
  std::optional<trace::ChunkId> differing_results(const trace::IndexEntry& entry, const Replayed& replayed) {
    if (!kernel_of(entry).name.empty() && (replayed.failed || replayed.has_run())) ++result_->replayed;
    if (const auto& failed = replayed.failed) {
      KernelFinding& finding = add_finding(entry, kind_of(failed->outcome));
      finding.failure = failed->failure;
      const bool is_build = failed->failure.phase == Phase::build;
      finding.message = (is_build ? "its build fails: " : "") + split(failed->failure.message, '\n')[0];
      if (is_build) failed_programs_.insert(kernel_of(entry).program);
      return std::nullopt;
    }
    if (!replayed.answer || replayed.answer->skipped) {
      leave_undecided(entry,
                      fmt::format("it was not replayed on {}: {}", pair_->bad->title(), replayed.obstacle()));
      return std::nullopt;
    }

    if (replayed.answer->launch == entry.launch) return std::nullopt;
    if (pair_->store->launch(entry.launch).has_results()) return replayed.answer->launch;
    leave_undecided(entry, "the trace has no results for it, since it failed while it was recorded");
    return std::nullopt;
  }

  void judge(const trace::IndexEntry& entry, const Replayed& explained, bool is_intermittent) {
    if (guilty_kernels_.contains(entry.kernel)) return;
    if (!explained.answer || explained.answer->skipped) {
      leave_undecided(
          entry, "its results differ, and an experiment to find out why failed: " + explained.obstacle());
      return;
    }
    const auto& [mismatch, doubt] = explained.answer->explanation;
    if (doubt) leave_undecided(entry, "its results differ, but " + *doubt);
    if (!doubt && !mismatch) add_once(rounded_kernels_, kernel_of(entry).name.substr(0, 80));
    if (!mismatch) return;
    const trace::TracedLaunch launch = pair_->store->launch(entry.launch);
    KernelFinding& finding = add_finding(entry, FindingKind::wrong_result);
    finding.argument = launch.argument_of(mismatch->memory);
    finding.mismatch = mismatch;
    finding.message = trace::mismatch_text(launch, *mismatch);
    if (is_intermittent) finding.notes.emplace_back("A second replay of the launch was right.");
  }

  const DriverPair* pair_;
  const trace::TraceIndex* index_;
  DiffResult* result_;
  std::set<std::size_t> guilty_kernels_;
  std::set<trace::ChunkId> failed_programs_;
  Words rounded_kernels_;
};

}  // namespace

FindingKind kind_of(Outcome failure) {
  if (failure == Outcome::crash) return FindingKind::crash;
  if (failure == Outcome::hang) return FindingKind::hang;
  return failure == Outcome::wrong_result ? FindingKind::wrong_result : FindingKind::api_error;
}

Exit DiffResult::status() const {
  if (!findings.empty()) return Exit::finding;
  if (replayed == 0) return Exit::unable;
  return undecided.empty() ? Exit::ok : Exit::undecided;
}

std::optional<trace::ChunkId> DriverPair::with_good_results(const trace::TracedLaunch& launch) const {
  if (good == nullptr) return std::nullopt;
  const auto answer = replay_one(*good, *store, trace::ReplayMode::run, store->put(launch)).answer;
  return answer && !answer->skipped ? std::optional(answer->launch) : std::nullopt;
}

bool DriverPair::shows_fault(const KernelFinding& finding, const trace::ChunkId& launch,
                             const Replayed& replayed) const {
  if (finding.failure) {
    return replayed.failed && kind_of(replayed.failed->outcome) == finding.kind &&
           replayed.failed->failure.phase == finding.failure->phase &&
           replayed.failed->failure.code == finding.failure->code;
  }
  if (!finding.mismatch || !replayed.answer || replayed.answer->skipped) return false;
  return trace::exceeds_tolerance(results_in(launch, *finding.mismatch),
                                  results_in(replayed.answer->launch, *finding.mismatch), *finding.mismatch);
}

std::string DriverPair::results_in(const trace::ChunkId& launch, const trace::Mismatch& mismatch) const {
  return store->get(store->launch(launch).memories.at(mismatch.memory).after.value_or(trace::Content{}));
}

std::vector<Replayed> DriverPair::explain(const std::vector<trace::ReplayItem>& items) const {
  ReplayRequest on_bad{.mode = trace::ReplayMode::explain, .items = items, .other_device = index->traits};
  if (good == nullptr) return replay(*bad, *store, on_bad);
  auto explained = replay(*good, *store, {on_bad.mode, items, true, bad->traits});

  // The suspect may round in a way that the good driver cannot be made to, such as by fusing operations.
  std::vector<Replayed*> wrong;
  on_bad.items.clear();
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (const auto& answer = explained[i].answer; !answer || !answer->explanation.mismatch) continue;
    wrong.push_back(&explained[i]);
    on_bad.items.push_back(items[i]);
  }
  const auto second = replay(*bad, *store, on_bad);
  for (std::size_t i = 0; i < wrong.size(); ++i) {
    const auto& answer = second[i].answer;
    if (answer && !answer->skipped && !answer->explanation.mismatch && !answer->explanation.doubt)
      *wrong[i] = second[i];
  }
  return explained;
}

void compare_results(const DriverPair& pair, DiffResult& result) {
  ResultComparer(pair, result).compare();
}

}  // namespace clrig::diff
