#include "harness/analysis/sizing/load_search.hpp"

#include <cmath>

#include "harness/analysis/sizing/advice.hpp"
#include "harness/analysis/sizing/fit.hpp"
#include "harness/model/lead_in.hpp"
#include "harness/protocol/arrivals.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"

namespace clrig::sizing {
namespace {

// Long enough for a p99, for the queue to settle, and to outweigh starting the workers.
double window_for(double rate, const TrialCost& cost, double slow_step_s) {
  return std::exp2(std::ceil(
      std::log2(std::max({2.0, 2 * arrivals_for_p99 / rate, 20 * slow_step_s, 2 * cost.overhead}))));
}

}  // namespace

LoadSearch::LoadSearch(const Evidence& evidence, const SizingRequest& request,
                       const std::map<int, TrialCost>& costs, std::optional<int> trials, LatencyGuess& guess)
    : evidence_(&evidence),
      guess_(&guess),
      limit_ms_(request.p99_ms.value_or(HUGE_VAL)),
      least_trials_(trials.value_or(3)),
      most_trials_(trials.value_or(8)) {
  const double share = 1 - (request.headroom_percent / 100);
  std::vector<int> counts;
  for (const auto& [fit, corrections] : fit_counts(evidence, request)) {
    if (!fit.capacity || !costs.contains(fit.processes)) continue;
    const CountEvidence& count = evidence.counts.at(fit.processes);
    const auto& samples = count.flat_out.begin()->second;
    const double work_per_step = samples[0].rate / samples[0].steps_per_second;
    const double bound = *fit.capacity / work_per_step;
    const bool was_overloaded = bound < level_of(fit.processes, count).steps_per_second * (1 - 1e-6);
    const bool can_narrow = std::ssize(samples) < most_trials_ && !was_overloaded;
    const double hoped =
        can_narrow ? std::max(bound, 0.98 * median(map_to_vector(samples, &SweepTrial::steps_per_second)))
                   : bound;
    steps_ = request.demand / work_per_step;
    counts.push_back(fit.processes);
    const Candidate& added = candidates_.emplace_back(
        Candidate{fit.processes, costs.at(fit.processes), PacedEvidence(count, fit.processes, limit_ms_),
                  static_cast<int>(samples.size()), share * bound, share * hoped,
                  std::ranges::min(samples, {}, &SweepTrial::p99_ms).p99_ms / 1e3});
    const auto devices = static_cast<double>(fit.devices_serving.value_or(0));
    if (fit.basis == FitBasis::confirmed && devices < confirmed_devices())
      confirmed_ = {&added, devices, rate_for(added, devices)};
  }
  guess.update(evidence, counts, limit_ms_);
}

double LoadSearch::least_devices() const {
  double least = HUGE_VAL;
  for (const Candidate& candidate : candidates_) least = std::min(least, std::ceil(steps_ / candidate.hoped));
  return least;
}

// A demand far below one device's capacity is tried at nearly twice its rate, which confirms it sooner.
double LoadSearch::rate_for(const Candidate& candidate, double devices) const {
  const double busier = 0.95 * busier_to_confirm * steps_;
  const bool is_light = devices == 1 && busier < 0.25 * candidate.hoped &&
                        busier < candidate.paced.refuted() && 10 * candidate.slow_step_s < limit_ms_ / 1e3;
  return rounded_up(is_light ? busier : steps_ / devices);
}

TrialPool LoadSearch::trials_at(const Goal& goal) const {
  TrialPool pool;
  for (const auto& [key, paced] : evidence_->counts.at(goal.candidate->processes).paced) {
    if (key.first == goal.rate) append_all(pool.trials, addresses_of(paced.trials));
  }
  return pool;
}

bool LoadSearch::is_within_reach(const Goal& goal, double horizon_s) const {
  const Candidate& candidate = *goal.candidate;
  const double sweeping_s = std::max(0, least_trials_ - candidate.trials) * candidate.cost.flat_out;
  const double window = window_for(goal.rate, candidate.cost, candidate.slow_step_s);
  const double requests = goal.rate * (horizon_s - sweeping_s) * window /
                          (((1 + lead_in_share) * window) + candidate.cost.overhead);
  if (requests < arrivals_for_p99) return false;

  // The tail is taken to be exponential. The trials at this very load outweigh that guess as they grow.
  LatencyTail tail = guess_->at(candidate.processes, goal.rate);
  // While there is time to fall back, a load gets the benefit of the doubt: its trials count for lighter ones
  // too.
  if (requests > 4 * goal.rate * window) {
    const double hope = 1 - (0.3 * guess_->doubt_at(candidate.processes, goal.rate));
    tail = {hope * tail.p95_ms, hope * tail.p99_ms, tail.design_effect};
  }
  const double scale_ms = (tail.p99_ms - tail.p95_ms) / std::log(5);
  double weight = 100 * tail.design_effect;
  double over = weight * std::min(0.5, 0.01 * std::exp((tail.p99_ms - limit_ms_) / scale_ms));
  for (const TailCount& count : trials_at(goal).counts_against(limit_ms_)) {
    weight += count.requests;
    over += count.over_limit;
  }
  const double slowest_ms = tail.p99_ms + (scale_ms * std::log(std::max(1.0, 0.01 * requests)));
  const TailCount expected{requests, slowest_ms < limit_ms_ ? 0 : requests * over / weight,
                           tail.design_effect, slowest_ms / limit_ms_};
  return std::ranges::any_of(candidate.paced.pools_for(steps_ / goal.devices), [&](const TrialPool& pool) {
    auto counts = pool.counts_against(limit_ms_);
    counts.push_back(pool.with_stall(expected, goal.rate, limit_ms_));
    return confidence_in_p99(counts) >= search_standard.confidence;
  });
}

// The numbers of devices to try are a fixed list, so that trials gather on few loads.
std::optional<LoadSearch::Goal> LoadSearch::goal_for(const Candidate& candidate, double horizon_s) const {
  const double most_load = std::min(candidate.hoped, candidate.paced.refuted() * 0.99);
  for (std::int64_t number = 1;; number += std::max<std::int64_t>(1, number / 50)) {
    const auto devices = static_cast<double>(number);
    if (devices >= std::min(confirmed_devices(), most_devices)) break;
    if (steps_ / devices > most_load) continue;
    const Goal goal{&candidate, devices, rate_for(candidate, devices)};
    if (goal.rate * horizon_s < arrivals_for_p99) break;
    if (is_within_reach(goal, horizon_s)) return goal;
  }
  return std::nullopt;
}

// Twice the workers take twice the memory, so they must save 2% of the devices.
std::optional<LoadSearch::Goal> LoadSearch::best_goal(double horizon_s) const {
  const auto cost_of = [](const Goal& goal) {
    return goal.devices * (1 + (0.02 * std::log2(goal.candidate->processes)));
  };
  std::optional<Goal> best;
  for (const Candidate& candidate : candidates_) {
    const auto goal = goal_for(candidate, horizon_s);
    if (goal && (!best || cost_of(*goal) < cost_of(*best))) best = goal;
  }
  if (best && confirmed_ && cost_of(*best) >= cost_of(*confirmed_)) return std::nullopt;
  return best;
}

// The guess may be wrong, so a trial has the last word. This one has a tenth fewer devices than are
// confirmed.
std::optional<LoadSearch::Goal> LoadSearch::heavier_goal(const Goal& confirmed) const {
  const Candidate& candidate = *confirmed.candidate;
  const double devices = std::max(std::ceil(steps_ / candidate.usable), std::floor(0.9 * confirmed.devices));
  const double heaviest = evidence_->counts.at(candidate.processes).paced.rbegin()->first.first;
  if (devices >= confirmed.devices || heaviest > confirmed.rate) return std::nullopt;
  return Goal{&candidate, devices, rate_for(candidate, devices)};
}

// For the same reason, the lowest counts are tried at a light load before the search gives up, unless a step
// alone is too slow.
std::optional<LoadSearch::Goal> LoadSearch::light_goal(double most_s) const {
  const Candidate& fewest = candidates_.front();
  const double devices = std::ceil(steps_ / (0.2 * fewest.usable));
  const auto& samples = evidence_->counts.at(fewest.processes).flat_out.begin()->second;
  const double step_ms =
      1e3 * fewest.processes / std::ranges::max(map_to_vector(samples, &SweepTrial::steps_per_second));
  if (devices >= most_devices || steps_ / devices * most_s < arrivals_to_confirm ||
      (fewest.trials >= least_trials_ && step_ms > limit_ms_))
    return std::nullopt;
  for (const Candidate& candidate : candidates_) {
    if (candidate.processes <= 4 * fewest.processes &&
        evidence_->counts.at(candidate.processes).paced.empty())
      return Goal{&candidate, devices, rate_for(candidate, devices)};
  }
  return std::nullopt;
}

// One trial cannot show how trials differ, and a few hundred requests may miss a rare stall.
bool LoadSearch::needs_more_evidence(const Goal& confirmed) const {
  if (confirmed.candidate->trials < least_trials_) return true;
  const TrialPool pool = confirmed.candidate->paced.pools_for(steps_ / confirmed.devices).back();
  return std::isfinite(limit_ms_) &&
         (pool.trials.size() < 3 || (pool.requests() < 3000 && pool.seconds() < 30));
}

std::optional<TrialChoice> LoadSearch::trial_for(const Goal& goal, double most_s) const {
  const Candidate& candidate = *goal.candidate;
  if (candidate.trials < least_trials_ || steps_ / goal.devices > candidate.usable) {
    if (candidate.cost.flat_out > most_s) return std::nullopt;
    return TrialChoice{.processes = candidate.processes, .devices = goal.devices};
  }
  // Windows grow by doubling, so that few different cells are made. An overloaded trial lasts half a window
  // more.
  double seconds = window_for(goal.rate, candidate.cost, candidate.slow_step_s);
  while (6 * seconds <= trials_at(goal).seconds()) seconds *= 2;
  seconds = std::floor(std::min(seconds, (most_s - candidate.cost.overhead) / (1.5 + lead_in_share)));
  if (seconds * goal.rate < 1.3 * arrivals_for_p99 || seconds < 10 * candidate.slow_step_s)
    return std::nullopt;
  return TrialChoice{candidate.processes, goal.rate, seconds, goal.devices};
}

std::optional<TrialChoice> LoadSearch::next(double horizon_s, double most_s) const {
  if (candidates_.empty()) return std::nullopt;
  if (evidence_->no_latency) {
    const Candidate& best = *std::ranges::max_element(candidates_, {}, &Candidate::hoped);
    const double devices = std::ceil(steps_ / best.hoped);
    const bool is_settled = best.trials >= least_trials_ && steps_ / devices <= best.usable;
    return is_settled ? std::nullopt : trial_for({&best, devices, 0}, most_s);
  }
  if (confirmed_ && needs_more_evidence(*confirmed_)) {
    if (const auto trial = trial_for(*confirmed_, most_s)) return trial;
  }
  auto goal = best_goal(horizon_s);
  if (!goal) goal = confirmed_ ? heavier_goal(*confirmed_) : light_goal(most_s);
  return goal ? trial_for(*goal, most_s) : std::nullopt;
}

}  // namespace clrig::sizing
