#include "harness/analysis/sequential/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/analysis/sequential/sequential_test.hpp"
#include "harness/model/inputs.hpp"
#include "harness/model/test_results.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// The candidate's trials in each cell where the broken driver did not fail.
constexpr std::size_t other_cell_trials = 3;

// A different program or different images could also have made a fault go away. The command's keys may
// differ, since a check may have been added.
std::optional<std::string> other_inputs(const CellTrials& before, const CellTrials& after) {
  const auto files_of = [](const Trial* trial) {
    Inputs inputs{.library = trial->workload_library, .images_digest = trial->images_digest};
    if (inputs.library) inputs.library = without_command_digest(*inputs.library);
    return inputs;
  };
  Inputs known;
  for (const Trial* trial : before.trials) known.fill_from(files_of(trial));
  for (const Trial* trial : after.trials) {
    if (auto difference = files_of(trial).difference_from(known)) return difference;
  }
  return std::nullopt;
}

// A suite also passes if the tests that failed are no longer run.
std::optional<std::string> test_not_passed(const CellTrials& before, const CellTrials& after) {
  const TestTally now = tally_tests(after);
  for (const auto& [name, counts] : tally_tests(before)) {
    if (counts.failures > 0 && counts_in(now, name).passes < after.count(Outcome::pass))
      return std::string(name);
  }
  return std::nullopt;
}

class Verifier {
 public:
  Verifier(TrialSource& broken, TrialSource& candidate, const std::vector<TestedCell>& cells,
           const VerifyOptions& options)
      : broken_(&broken), candidate_(&candidate), cells_(&cells), options_(&options), random_(options.seed) {}

  Verification run() && {
    result_.not_tested = options_->not_tested;
    reproduce();
    for (std::size_t cell_index = 0; cell_index < cells_->size(); ++cell_index) test_candidate(cell_index);
    if (result_.faults.empty()) {
      explain_absence();
    } else {
      if (count(FixStatus::still_failing) == 0) test_other_cells();
      note_unchecked_work();
      conclude();
    }
    result_.broken = broken_->identity();
    result_.candidate = candidate_->identity();
    result_.emulated = result_.broken.emulated || result_.candidate.emulated;
    return std::move(result_);
  }

 private:
  [[nodiscard]] double error_rate() const {
    return (1 - fix_confidence) / static_cast<double>(options_->candidates);
  }
  [[nodiscard]] bool is_sought(const Trial& trial) const {
    return has_signature_starting(trial, options_->signature);
  }
  // Whether the trial has a fault that is being verified, from this cell or any other.
  [[nodiscard]] bool is_the_fault(const Trial& trial) const {
    return is_sought(trial) && (!options_->signature.empty() || faults_.contains(signature_in(trial)));
  }
  [[nodiscard]] bool is_unexpected(const Trial& trial) const {
    return is_the_fault(trial) || is_unexpected_failure(trial, options_->expectations);
  }
  [[nodiscard]] std::size_t count(FixStatus verdict) const {
    return static_cast<std::size_t>(std::ranges::count(result_.faults, verdict, &FaultStatus::verdict));
  }
  [[nodiscard]] bool shows_fault(std::size_t cell_index) const {
    return std::ranges::any_of(broken_->drawn(cell_index).trials,
                               [&](const Trial* trial) { return is_sought(*trial); });
  }

  void reproduce() {
    bool found = false;
    for (int round = 0; round < (found ? options_->trials : options_->patience); ++round) {
      for (std::size_t cell_index = 0; cell_index < cells_->size(); ++cell_index) {
        if (!shows_fault(cell_index)) broken_->draw(cell_index);
        found = found || shows_fault(cell_index);
      }
    }
    for (const Trial* trial : broken_->all_drawn()) {
      if (is_sought(*trial)) faults_.insert(signature_in(*trial));
    }
  }

  [[nodiscard]] FaultStatus fault_status_of(std::size_t cell_index, const Trial& example) const {
    FaultStatus fault{(*cells_)[cell_index], signature_in(example),
                      example.failure.value_or(Failure{}).message};
    const CellTrials& before = broken_->drawn(cell_index);
    fault.broken = {before.signatures()[fault.signature], before.passed_or_failed()};
    for (const Trial* trial : candidate_->drawn(cell_index).trials) {
      const bool counts = is_unexpected(*trial);
      fault.candidate.hits += counts ? 1 : 0;
      fault.candidate.of += counts || trial->outcome == Outcome::pass ? 1 : 0;
    }
    if (fault.candidate.of > 0) fault.upper_bound = upper_bound_of(fault.candidate, 1 - error_rate());
    return fault;
  }

  void record(std::size_t cell_index, const Trial& example, const FaultVerdict& fault_verdict) {
    FaultStatus& fault = result_.faults.emplace_back(fault_status_of(cell_index, example));
    fault.p = fault_verdict.chance;
    if (fault_verdict.failure != nullptr) {
      fault.verdict = FixStatus::still_failing;
      fault.reason = is_the_fault(*fault_verdict.failure)
                         ? "the same failure"
                         : "a different failure instead: " + signature_in(*fault_verdict.failure);
    } else if (const auto obstacle = obstacle_to_fix(cell_index, fault_verdict)) {
      fault.reason = *obstacle;
    } else {
      fault.verdict = FixStatus::fixed;
    }
  }

  [[nodiscard]] std::size_t passes_needed() const {
    return static_cast<std::size_t>(std::ceil(std::log(error_rate()) / std::log1p(-options_->max_rate)));
  }

  // Why the fault cannot be called fixed, although the candidate has not failed.
  [[nodiscard]] std::optional<std::string> obstacle_to_fix(std::size_t cell_index,
                                                           const FaultVerdict& fault_verdict) const {
    const CellTrials& after = candidate_->drawn(cell_index);
    if (after.trials.empty()) return fault_verdict.stop_reason;
    if (options_->unchecked.contains(cell_index))
      return "nothing checked the program's result; give it a digest, number or check";
    if (const auto difference = other_inputs(broken_->drawn(cell_index), after))
      return fmt::format("the candidate ran with {}; give both drivers the same", *difference);
    if (const auto test = test_not_passed(broken_->drawn(cell_index), after))
      return fmt::format("the test {} failed on the broken driver, and the candidate skipped or lacks it",
                         *test);
    if (fault_verdict.fault == FaultState::gone) return std::nullopt;
    const std::size_t passes = after.count(Outcome::pass);
    if (passes >= passes_needed()) return fault_verdict.stop_reason;
    return fmt::format("{}; the candidate passed {}, and it takes {} to rule out a rate of {:g}%",
                       fault_verdict.stop_reason, counted(passes, "trial"), passes_needed(),
                       100 * options_->max_rate);
  }

  void note_unchecked_work() {
    for (std::size_t cell_index = 0; cell_index < cells_->size(); ++cell_index) {
      for (const Trial* trial : candidate_->drawn(cell_index).trials) {
        if (trial->outcome == Outcome::pass && trial->facts.contains(unchecked_fact))
          add_once(result_.not_tested, "under the candidate, " + trial->facts.at(unchecked_fact));
      }
    }
  }

  void note_untried(std::size_t cell_index) {
    const std::string& stop_reason = candidate_->stop_reason(cell_index);
    result_.not_tested.push_back(
        fmt::format("the candidate was not tried in {}: {}", (*cells_)[cell_index].title(),
                    stop_reason.empty() ? broken_->stop_reason(cell_index) : stop_reason));
  }

  void test_candidate(std::size_t cell_index) {
    SequentialOptions test_options{
        .level = error_rate(),
        .patience = options_->patience,
        .cells = cells_->size(),
        .disqualifies = [this](const Trial& trial) { return is_unexpected(trial); }};
    // If nothing checks the result, no number of passes could show a fix.
    if (!options_->unchecked.contains(cell_index)) test_options.least_passes = passes_needed();
    SequentialTest sequential_test(*broken_, *candidate_, cell_index, std::move(test_options), random_);

    // The test adds trials, which may bring further signatures.
    std::map<std::string, const Trial*> examples;
    for (std::size_t next = 0; next < broken_->drawn(cell_index).trials.size();) {
      const Trial* trial = broken_->drawn(cell_index).trials[next++];
      if (!is_sought(*trial) || !examples.emplace(signature_in(*trial), trial).second) continue;
      faults_.insert(signature_in(*trial));
      sequential_test.decide(signature_in(*trial));
    }
    // Verdicts are taken again, since trials drawn for a later signature may have changed an earlier one.
    for (const auto& [signature, example] : examples)
      record(cell_index, *example, sequential_test.verdict_so_far(signature));
    if (!examples.empty() && candidate_->drawn(cell_index).trials.empty()) note_untried(cell_index);
  }

  // Returns whether the candidate ran the cell.
  bool test_other_cell(std::size_t cell_index) {
    const CellTrials& before = broken_->drawn(cell_index);
    const CellTrials& after = candidate_->drawn(cell_index);
    while (after.trials.size() < other_cell_trials && candidate_->draw(cell_index) != nullptr) {
    }
    const auto old_faults = before.signatures();
    for (const Trial* trial : after.trials) {
      // A failure outside --signature that the broken driver also had in this cell does not count against the
      // candidate. A wrong result always counts, unless an expectation names it.
      const bool set_aside =
          trial->outcome != Outcome::wrong_result && old_faults.contains(signature_in(*trial));
      if (!is_the_fault(*trial) && (!is_unexpected(*trial) || set_aside)) continue;
      record(cell_index, *trial, {.fault = FaultState::replaced, .failure = trial});
      break;
    }
    if (after.trials.size() < (candidate_->is_stored() ? 1 : other_cell_trials) && !before.trials.empty())
      note_untried(cell_index);
    if (after.trials.empty() && before.trials.empty()) {
      result_.notes.push_back(fmt::format("Neither driver could run {}: {}.", (*cells_)[cell_index].title(),
                                          candidate_->stop_reason(cell_index)));
    }
    return !after.trials.empty();
  }

  void test_other_cells() {
    std::size_t tried = 0;
    for (std::size_t cell_index = 0; cell_index < cells_->size(); ++cell_index) {
      if (!shows_fault(cell_index) && test_other_cell(cell_index)) ++tried;
    }
    if (tried == 0) return;
    result_.notes.push_back(
        fmt::format("In {} the broken driver did not show the fault. The candidate had only a few trials "
                    "there, so a rare failure could have been missed.",
                    counted(tried, "other cell")));
  }

  void note_other_failures() {
    std::map<std::string, std::size_t> counts;
    for (const Trial* trial : candidate_->all_drawn()) {
      if (!is_failure(trial->outcome) || is_the_fault(*trial)) continue;
      const Expectation* known = expectation_for(*trial, options_->expectations);
      ++counts[signature_in(*trial) + (known != nullptr ? " (known: " + known->reason + ')' : "")];
    }
    for (const auto& [failure, trials] : counts)
      result_.notes.push_back(
          fmt::format("The candidate also failed {} with {}.", counted(trials, "trial"), failure));
  }

  void explain_absence() {
    std::vector<std::string> others;
    std::optional<std::size_t> fewest;
    std::string stop_reason = "the plan has no cells";
    for (std::size_t cell_index = 0; cell_index < cells_->size(); ++cell_index) {
      const CellTrials& cell = broken_->drawn(cell_index);
      for (const auto& seen : cell.signatures()) add_once(others, seen.first);
      if (!broken_->stop_reason(cell_index).empty()) stop_reason = broken_->stop_reason(cell_index);
      if (!cell.trials.empty())
        fewest = std::min(fewest.value_or(cell.passed_or_failed()), cell.passed_or_failed());
    }
    if (!others.empty())
      result_.notes.push_back("The broken driver fails in other ways: " + join(others) + '.');
    for (const Trial& incident : broken_->incidents()) {
      if (!is_sought(incident)) continue;
      result_.reason =
          fmt::format("the broken driver failed only in {} ({}), which cannot be repeated as a trial",
                      incident.scenario, signature_in(incident));
      return;
    }
    if (!fewest || (!broken_->is_stored() && std::cmp_less(*fewest, options_->patience))) {
      result_.reason = "the broken driver could not be tried: " + stop_reason;
      result_.not_tested.push_back(result_.reason);
      return;
    }
    result_.verdict = FixStatus::not_reproduced;
    result_.reason = fmt::format(
        "the fault did not happen on the broken driver in {} of each cell, so no fix can be verified. A "
        "fault with a rate under {} could have been missed; use more --trials. For a wrong kernel that your "
        "program does not notice, use its trace as the workload",
        counted(*fewest, "trial"), percent_text(upper_bound_of({0, *fewest}, fix_confidence)));
  }

  // Returns whether a failure outside the trials decided the verdict.
  bool judge_incidents() {
    const auto incidents = candidate_->incidents();
    const auto found =
        std::ranges::find_if(incidents, [&](const Trial& trial) { return is_unexpected(trial); });
    if (found == incidents.end()) return false;
    // A failed health check is inconclusive, since either driver may have wedged the device.
    result_.verdict = found->scenario == health_scenario ? FixStatus::inconclusive : FixStatus::still_failing;
    result_.reason = fmt::format("the candidate failed in {}: {}", found->scenario, signature_in(*found));
    return true;
  }

  void conclude() {
    if (count(FixStatus::still_failing) == 0 && judge_incidents()) return;
    for (const FixStatus verdict : {FixStatus::still_failing, FixStatus::inconclusive}) {
      const FaultStatus* first = find_by(result_.faults, verdict, &FaultStatus::verdict);
      if (first == nullptr) continue;
      result_.verdict = verdict;
      result_.reason = (verdict == FixStatus::still_failing ? "the candidate has " : "") + first->reason;
      return;
    }
    if (!result_.not_tested.empty()) {
      result_.reason = result_.not_tested.front();
      return;
    }
    result_.verdict = FixStatus::fixed;
    const FaultStatus weakest = std::ranges::max(result_.faults, {}, &FaultStatus::upper_bound);
    result_.upper_bound = weakest.upper_bound;
    const std::string passes = counted(weakest.candidate.of, "trial");
    const std::string evidence =
        result_.faults.size() == 1
            ? fmt::format("the candidate ran {} without the fault, which the broken driver had in {} of {}",
                          passes, weakest.broken.hits, weakest.broken.of)
            : fmt::format("the candidate had none of the broken driver's {} faults, in at least {} each",
                          result_.faults.size(), passes);
    result_.reason = fmt::format(
        "{}. With {}% confidence, the improvement is real and {} rate is now at most {}", evidence,
        100 * fix_confidence, result_.faults.size() == 1 ? "the fault's" : "each fault's",
        percent_text(result_.upper_bound.value_or(1)));
    note_other_failures();
  }

  TrialSource* broken_;
  TrialSource* candidate_;
  const std::vector<TestedCell>* cells_;
  const VerifyOptions* options_;
  std::mt19937_64 random_;
  // The signatures that the broken driver has been found to have, and that are sought.
  std::set<std::string> faults_;
  Verification result_;
};

}  // namespace

Verification verify(TrialSource& broken, TrialSource& candidate, const std::vector<TestedCell>& cells,
                    const VerifyOptions& options) {
  return Verifier(broken, candidate, cells, options).run();
}

}  // namespace clrig
