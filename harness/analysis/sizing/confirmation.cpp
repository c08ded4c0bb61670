#include "harness/analysis/sizing/confirmation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "harness/util/containers.hpp"

namespace clrig::sizing {
namespace {

double sum_over(const std::vector<const PacedTrial*>& trials, auto value_of) {
  double sum = 0;
  for (const PacedTrial* trial : trials) sum += std::invoke(value_of, trial);
  return sum;
}

// Interpolates between the percentiles. Below the first, all requests count as over.
double requests_over(const PacedTrial& trial, double limit_ms) {
  const auto above = std::ranges::upper_bound(trial.percentiles, limit_ms, {}, &Percentile::ms);
  if (above == trial.percentiles.end()) return 0;
  if (above == trial.percentiles.begin()) return trial.requests;
  const Percentile& below = *std::prev(above);
  const double percent =
      std::lerp(below.percent, above->percent, (limit_ms - below.ms) / (above->ms - below.ms));
  return std::max(1.0, trial.requests * (100 - percent) / 100);
}

}  // namespace

double TrialPool::requests() const {
  return sum_over(trials, &PacedTrial::requests);
}

double TrialPool::seconds() const {
  return sum_over(trials, &PacedTrial::seconds);
}

bool TrialPool::has_percentiles() const {
  return std::ranges::none_of(trials, [](const PacedTrial* trial) { return trial->percentiles.empty(); });
}

double TrialPool::percentile_ms(double percent) const {
  double low = 0;
  double high = 0;
  for (const PacedTrial* trial : trials)
    high = std::max(high, has_percentiles() ? trial->percentiles.back().ms : trial->p99_ms);
  if (!has_percentiles()) return high;
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = std::midpoint(low, high);
    const double over =
        sum_over(trials, [&](const PacedTrial* trial) { return requests_over(*trial, middle); });
    (100 * over <= (100 - percent) * requests() ? high : low) = middle;
  }
  return high;
}

std::optional<double> TrialPool::watts() const {
  const auto metered = filtered(trials, [](const PacedTrial* trial) { return trial->watts.has_value(); });
  if (metered.empty()) return std::nullopt;
  const auto joules = [](const PacedTrial* trial) { return trial->watts.value_or(0) * trial->seconds; };
  return sum_over(metered, joules) / sum_over(metered, &PacedTrial::seconds);
}

std::vector<TailCount> TrialPool::counts_against(double limit_ms) const {
  return map_to_vector(trials, [&](const PacedTrial* trial) {
    return with_stall({trial->requests, requests_over(*trial, limit_ms), trial->design_effect,
                       trial->percentiles.back().ms / limit_ms},
                      trial->requests / trial->seconds, limit_ms);
  });
}

TailCount TrialPool::with_stall(TailCount count, double load, double limit_ms) const {
  count.design_effect = std::max(count.design_effect, 1 + (load / workers * (stall_ms - limit_ms) / 1e3));
  count.slowest = std::max(count.slowest, stall_ms / limit_ms);
  return count;
}

PacedEvidence::PacedEvidence(const CountEvidence& count, int workers, double limit_ms,
                             const SetupPlace* only_place)
    : count_(&count), workers_(workers), limit_ms_(limit_ms), only_place_(only_place) {
  for (const auto& [place, samples] : count.flat_out) {
    for (const SweepTrial& sample : samples)
      stall_ms_ =
          std::max(stall_ms_, sample.max_ms - std::ranges::min(samples, {}, &SweepTrial::p99_ms).p99_ms);
  }
  for (const auto& [key, paced] : count.paced) {
    if (refutes(paced)) refuted_ = std::min(refuted_, key.first);
    if (paced.breached) unknown_ = std::min(unknown_, key.first);
  }
}

// One burst can put a short trial's p99 over the limit. Where the percentiles show that, the trial counts
// against the load without ruling it out.
bool PacedEvidence::refutes(const Paced& paced) const {
  if (paced.overloaded_at || (paced.breached && std::isfinite(limit_ms_)) || paced.short_p99_ms > limit_ms_)
    return true;
  const TrialPool pool{addresses_of(paced.trials), stall_ms_, workers_};
  if (!pool.has_percentiles()) return paced.p99_ms > limit_ms_;
  return confidence_against_p99(pool.counts_against(limit_ms_)) >= usual_standard.confidence;
}

// A place that was not swept may be faster than all that were, as may one device out of several.
bool PacedEvidence::can_confirm(const SetupPlace& place) const {
  return only_place_ != nullptr ? place == *only_place_ : count_->flat_out.contains(place);
}

std::vector<TrialPool> PacedEvidence::pools_for(double load) const {
  const double lightest = load * (1 - 1e-9);
  const auto is_usable = [&](double rate) {
    return rate >= lightest && rate <= busier_to_confirm * load && rate < std::min(refuted_, unknown_);
  };
  std::vector<TrialPool> pools{{.stall_ms = stall_ms_, .workers = workers_}};
  for (const auto& [key, paced] : count_->paced) {
    const TrialPool own{addresses_of(paced.trials)};
    const bool is_lighter_or_elsewhere =
        key.first < lightest || (is_usable(key.first) && !can_confirm(key.second));
    if (is_lighter_or_elsewhere && own.percentile_ms(99.5) > limit_ms_)
      append_all(pools[0].trials, own.trials);
  }
  double last_rate = 0;
  for (const auto& [key, paced] : count_->paced) {
    if (!is_usable(key.first) || !can_confirm(key.second)) continue;
    if (std::exchange(last_rate, key.first) != key.first) pools.push_back(pools.back());
    append_all(pools.back().trials, addresses_of(paced.trials));
  }
  return pools;
}

std::optional<TrialPool> PacedEvidence::confirmation_of(double load, Standard standard) const {
  const auto pools = pools_for(load);
  for (const TrialPool& pool : std::span(pools).subspan(1)) {
    if (pool.requests() < arrivals_to_confirm ||
        pool.trials.size() < pools[0].trials.size() + standard.trials)
      continue;
    if (pool.has_percentiles() ? pool.confidence_in(limit_ms_) >= standard.confidence
                               : pool.percentile_ms(99) <= limit_ms_)
      return pool;
  }
  return std::nullopt;
}

}  // namespace clrig::sizing
