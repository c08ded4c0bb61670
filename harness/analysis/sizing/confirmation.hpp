// Decides what paced trials show about the p99 at a load. Loads are in steps a second.
#pragma once

#include "harness/analysis/sizing/evidence.hpp"
#include "harness/stats/tail.hpp"

namespace clrig::sizing {

// What it takes to confirm a load.
struct Standard {
  double confidence;
  std::size_t trials;
};
inline constexpr Standard usual_standard{0.95, 1};
// A search tries many loads and looks after every trial, which gives luck more chances.
inline constexpr Standard search_standard{0.99, 2};
// The fewest that can meet it: 0.99^459 is 1%.
inline constexpr double requests_for_search = 459;

// With fewer requests, a latency that one in a hundred suffers may well not occur: 0.99^300 is 5%.
inline constexpr double arrivals_to_confirm = 300;
// A trial at over this multiple of the load confirms nothing: a busy device keeps high clocks and warm
// caches.
inline constexpr double busier_to_confirm = 2;

// Paced trials that are judged together.
struct TrialPool {
  std::vector<const PacedTrial*> trials;
  // The longest stall that was seen flat out. One like it would hold up a worker's share of the requests that
  // arrive meanwhile.
  double stall_ms = 0;
  int workers = 1;

  [[nodiscard]] double requests() const;
  [[nodiscard]] double seconds() const;
  [[nodiscard]] bool has_percentiles() const;
  // Without percentiles, only p99 is known, and is the worst trial's.
  [[nodiscard]] double percentile_ms(double percent) const;
  [[nodiscard]] std::optional<double> watts() const;
  // These two need percentiles.
  [[nodiscard]] std::vector<TailCount> counts_against(double limit_ms) const;
  // Allows for such a stall, whether or not those requests met one.
  [[nodiscard]] TailCount with_stall(TailCount count, double load, double limit_ms) const;
  [[nodiscard]] double confidence_in(double limit_ms) const {
    return confidence_in_p99(counts_against(limit_ms));
  }
};

// The paced trials of one number of workers, against a limit on p99, which is infinite if none was asked for.
class PacedEvidence {
 public:
  // With `only_place`, trials elsewhere can refute a load but not confirm it.
  PacedEvidence(const CountEvidence& count, int workers, double limit_ms,
                const SetupPlace* only_place = nullptr);

  // The least load that trials have ruled out, and the least at which one failed without figures.
  [[nodiscard]] double refuted() const { return refuted_; }
  [[nodiscard]] double unknown() const { return unknown_; }

  // What may confirm a load: the trials at the nearest load that is no lighter, then those and the next, and
  // so on. Any lighter trials that missed the limit, or nearly did, are in each, and are the first by
  // themselves.
  [[nodiscard]] std::vector<TrialPool> pools_for(double load) const;
  [[nodiscard]] std::optional<TrialPool> confirmation_of(double load, Standard standard) const;

 private:
  [[nodiscard]] bool refutes(const Paced& paced) const;
  [[nodiscard]] bool can_confirm(const SetupPlace& place) const;

  const CountEvidence* count_;
  int workers_;
  double limit_ms_;
  const SetupPlace* only_place_;
  double stall_ms_ = 0;
  double refuted_ = HUGE_VAL;
  double unknown_ = HUGE_VAL;
};

}  // namespace clrig::sizing
