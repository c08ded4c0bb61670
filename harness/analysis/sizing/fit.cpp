#include "harness/analysis/sizing/fit.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/sizing/confirmation.hpp"
#include "harness/stats/queueing.hpp"
#include "harness/stats/statistics.hpp"
#include "harness/util/text.hpp"

namespace clrig::sizing {
namespace {

constexpr double confidence = 0.95;
constexpr double slow_device_share = 0.9;

// Each end is a one-sided bound on the geometric mean, by Student's t.
Interval bounds_of(const std::vector<double>& values) {
  if (values.size() == 1) return {values[0] * (1 - lone_trial_discount), values[0]};
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  double squares = 0;
  for (const double value : values) mean += std::log(value) / count;
  for (const double value : values) squares += std::pow(std::log(value) - mean, 2);
  const double reach =
      quantile(boost::math::students_t(count - 1), confidence) * std::sqrt(squares / (count - 1) / count);
  return {std::exp(mean - reach), std::exp(mean + reach)};
}

double cautious_rate(const std::vector<SweepTrial>& samples) {
  return bounds_of(map_to_vector(samples, &SweepTrial::rate)).low;
}

// Applies the queueing model to one number of processes, corrected by paced trials. Loads are in
// steps a second.
class Fitter {
 public:
  // The last of the levels is that number of processes.
  Fitter(std::vector<Level> levels, const CountEvidence& count, const SizingRequest& request,
         bool has_slow_devices)
      : levels_(std::move(levels)),
        count_(&count),
        request_(&request),
        confirming_place_(has_slow_devices ? &slowest_place(count) : nullptr),
        paced_(count, levels_.back().processes, target(), confirming_place_) {
    const SetupPlace& slowest = slowest_place(count);
    work_per_step_ = cautious_rate(count.flat_out.at(slowest)) / capacity();
    most_capacity_ =
        std::ranges::max(map_to_vector(count.flat_out.at(slowest), &SweepTrial::steps_per_second));
    lower_capacity();
    scale_model();
  }

  [[nodiscard]] double factor() const { return factor_; }

  // `factor` is the largest correction that any count needed: a model too optimistic for one may be
  // so for all.
  Fitting fit(double factor, bool has_latency) {
    factor_ = factor;
    Fit fit{.processes = levels_.back().processes, .capacity = capacity() * work_per_step_};
    auto devices = fewest_devices(/*only_confirmed=*/request_->prefers_confirmed);
    if (!devices) devices = fewest_devices(/*only_confirmed=*/false);
    fit.least_devices = devices_for(usable_part_of(most_capacity_));
    if (!devices) {
      const auto& samples = count_->flat_out.begin()->second;
      fit.is_undecided = std::ranges::min(samples, {}, &SweepTrial::p99_ms).p99_ms <= target() &&
                         fit.least_devices <= most_devices && !std::isfinite(paced_.refuted());
      fit.rejected = fit.is_undecided && request_->prefers_confirmed
                         ? "no paced trials have confirmed its p99"
                         : obstacle();
      return {fit, corrections_};
    }
    const double load = steps() / *devices;
    fit.devices_serving = static_cast<std::int64_t>(*devices);
    fit.load = request_->demand / *devices;
    fit.steps_per_second = load;
    fit.basis = FitBasis::capacity_only;
    if (!has_latency) return {fit, corrections_};
    if (const double p99 = predicted(load); std::isfinite(p99)) {
      fit.predicted_p99_ms = p99;
      fit.basis = FitBasis::predicted;
    }
    if (const auto pool = paced_.confirmation_of(load, standard())) {
      fit.basis = FitBasis::confirmed;
      fit.measured_p99_ms = pool->percentile_ms(99);
      fit.requests = std::llround(pool->requests());
      if (request_->p99_ms && pool->has_percentiles()) fit.confidence = pool->confidence_in(target());
      fit.watts = pool->watts();
    } else if (!count_->paced.empty()) {
      corrections_.push_back(fmt::format(
          "The paced trials do not confirm the predicted p99. That needs {} requests or more on {}, at "
          "{} to {} steps/s for each device, in trials that are long enough and meet the p99.",
          arrivals_to_confirm,
          confirming_place_ != nullptr ? confirming_place_->title() : "a device that was swept", figure(load),
          figure(busier_to_confirm * load)));
    }
    return {fit, corrections_};
  }

 private:
  [[nodiscard]] double capacity() const { return levels_.back().steps_per_second; }
  [[nodiscard]] double steps() const { return request_->demand / work_per_step_; }
  [[nodiscard]] double target() const { return request_->p99_ms.value_or(HUGE_VAL); }

  [[nodiscard]] Standard standard() const {
    return request_->prefers_confirmed && request_->p99_ms ? search_standard : usual_standard;
  }

  void lower_capacity() {
    for (const auto& [key, paced] : count_->paced) {
      if (!paced.overloaded_at || *paced.overloaded_at >= capacity()) continue;
      corrections_.push_back(
          fmt::format("A paced trial was overloaded at rate={}, so capacity was lowered from the sweep's {} "
                      "to {} steps/s.",
                      key.first, figure(capacity()), figure(*paced.overloaded_at)));
      levels_.back().steps_per_second = most_capacity_ = *paced.overloaded_at;
    }
  }

  void scale_model() {
    std::string correction;
    for (const auto& [key, paced] : count_->paced) {
      const double load = key.first;
      if (paced.breached) {
        add_once(corrections_,
                 fmt::format("A trial at rate={} exceeded its p99_ms, so it failed and has no figures. No "
                             "p99 is promised from that load up; repeat it without p99_ms.",
                             load));
      }
      const double model = predicted_p99_ms(levels_, load);
      if (paced.p99_ms <= factor_ * model) continue;
      factor_ = paced.p99_ms / model;
      correction = fmt::format(
          "A paced trial at rate={} had a p99 of {}{} ms, over the model's {}, so predictions were raised "
          "{:.2f} times.",
          load, paced.breached ? "more than " : "", figure(paced.p99_ms), figure(model), factor_);
    }
    if (!correction.empty()) corrections_.push_back(correction);
  }

  [[nodiscard]] double predicted(double load) const {
    return load >= paced_.unknown() ? HUGE_VAL : factor_ * predicted_p99_ms(levels_, load);
  }

  // The load must stay strictly below any that paced trials have ruled out.
  [[nodiscard]] double usable_part_of(double capacity) const {
    return std::min(capacity * (1 - (request_->headroom_percent / 100)), paced_.refuted() * (1 - 1e-6));
  }

  // The 1e-12 allows for rounding: a demand of exactly three devices' worth needs three.
  [[nodiscard]] double devices_for(double load) const {
    return std::max(1.0, std::ceil(steps() / load * (1 - 1e-12)));
  }

  [[nodiscard]] std::optional<double> fewest_devices(bool only_confirmed) const {
    const double most = usable_part_of(capacity());
    std::vector<double> loads{request_->p99_ms ? load_within(levels_, target() / factor_) : most};
    for (const auto& entry : count_->paced) loads.push_back(entry.first.first);
    std::optional<double> fewest;
    for (const double limit : loads) {
      const double devices = devices_for(std::min(limit, most));
      if (devices > fewest.value_or(most_devices)) continue;
      const double load = steps() / devices;
      if ((!only_confirmed && predicted(load) <= target()) || paced_.confirmation_of(load, standard()))
        fewest = devices;
    }
    return fewest;
  }

  [[nodiscard]] std::string obstacle() const {
    const Level& least = levels_.front();
    if (least.p99_ms > target()) {
      return fmt::format(
          "a step itself takes up to {} ms (p99 with processes={}), however many devices there are",
          figure(least.p99_ms), least.processes);
    }
    if (const double floor = predicted(0); floor > target()) {
      return fmt::format(
          "a step takes up to {} ms flat out (p99 with processes={}), but a p99 under {} ms cannot be "
          "promised at any load{}",
          figure(least.p99_ms), least.processes, figure(floor),
          factor_ > 1 ? ", going by the paced trials" : " unless a paced run shows it (--set rate=...)");
    }
    return "it would take over a billion devices";
  }

  std::vector<Level> levels_;
  const CountEvidence* count_;
  const SizingRequest* request_;
  // If set, only paced trials at this place can confirm the prediction.
  const SetupPlace* confirming_place_;
  PacedEvidence paced_;
  double work_per_step_ = 1;
  // The rate of the fastest trial flat out.
  double most_capacity_ = 0;
  double factor_ = 1;
  std::vector<std::string> corrections_;
};

std::optional<std::string> reason_to_reject(int processes, const Evidence& evidence,
                                            const std::vector<SlowDevice>& slow_devices) {
  if (evidence.wrong_result) return evidence.wrong_result;
  const CountEvidence& count = evidence.counts.at(processes);
  if (count.failures > 0)
    return fmt::format("{} failed: {}", counted(count.failures, "trial"), count.first_signature);
  // A device that runs this many processes also runs fewer, whenever some of them are idle.
  for (const auto& [fewer, lighter] : evidence.counts) {
    if (fewer < processes && lighter.failures > 0)
      return fmt::format("it fails with fewer processes ({}): {}", fewer, lighter.first_signature);
  }
  if (const auto& ceiling = evidence.ceiling;
      ceiling && !ceiling->lower_bound && processes > ceiling->processes) {
    if (ceiling->processes == 0 && evidence.ceiling_failure)
      return "a `ceiling` trial failed before any process got a checked result: " + *evidence.ceiling_failure;
    return fmt::format("it is above the measured ceiling of {}", ceiling->processes);
  }
  if (count.flat_out.empty()) return "it was not measured flat out, so its capacity is unknown";
  for (const SlowDevice& slow_device : slow_devices) {
    if (!count.flat_out.contains(slow_device.place))
      return fmt::format("it was not measured for {}, which is slower than its peers",
                         slow_device.place.title());
  }
  return std::nullopt;
}

}  // namespace

Level level_of(int processes, const CountEvidence& count) {
  Level level{processes, HUGE_VAL};
  for (const auto& [place, samples] : count.flat_out) {
    const auto tails = map_to_vector(samples, &SweepTrial::p99_ms);
    const auto stalls = map_to_vector(samples, [](const SweepTrial& one) { return one.max_ms - one.p99_ms; });
    level.steps_per_second = std::min(level.steps_per_second,
                                      bounds_of(map_to_vector(samples, &SweepTrial::steps_per_second)).low);
    // Tails scatter so much that the bound from a few trials would be far beyond any that was seen.
    level.p99_ms = std::max(level.p99_ms, std::min(bounds_of(tails).high, std::ranges::max(tails)));
    level.stall_ms = std::max(level.stall_ms, median(stalls));
  }
  return level;
}

std::vector<SlowDevice> slow_devices_in(const Evidence& evidence) {
  std::map<SetupPlace, SlowDevice> worst;
  for (const auto& [processes, count] : evidence.counts) {
    std::vector<std::pair<double, const SetupPlace*>> rates;
    rates.reserve(count.flat_out.size());
    for (const auto& [place, samples] : count.flat_out)
      rates.emplace_back(median(map_to_vector(samples, &SweepTrial::rate)), &place);
    std::ranges::sort(rates);
    for (const auto& [rate, place] : rates) {
      // The share is of the upper median, so that of two places the slower is compared with the faster.
      const double share = rate / rates[rates.size() / 2].first;
      if (share < slow_device_share && share < worst[*place].share)
        worst[*place] = {*place, processes, share};
    }
  }
  auto slow_devices = map_values(std::move(worst));
  std::ranges::stable_sort(slow_devices, {}, &SlowDevice::share);
  return slow_devices;
}

const SetupPlace& slowest_place(const CountEvidence& count) {
  return std::ranges::min_element(count.flat_out, {},
                                  [](const auto& entry) { return cautious_rate(entry.second); })
      ->first;
}

std::vector<Fitting> fit_counts(const Evidence& evidence, const SizingRequest& request) {
  const auto slow_devices = slow_devices_in(evidence);
  std::vector<Fitting> fittings;
  std::vector<Level> levels;
  std::map<std::size_t, Fitter> fitters;
  double factor = 1;
  for (const auto& [processes, count] : evidence.counts) {
    auto rejection = reason_to_reject(processes, evidence, slow_devices);
    if (!rejection && request.p99_ms) rejection = evidence.no_latency;
    if (!rejection) {
      levels.push_back(level_of(processes, count));
      const auto added =
          fitters.try_emplace(fittings.size(), levels, count, request, !slow_devices.empty()).first;
      factor = std::max(factor, added->second.factor());
    }
    fittings.push_back({{.processes = processes, .rejected = rejection}});
  }
  for (auto& [index, fitter] : fitters) fittings[index] = fitter.fit(factor, !evidence.no_latency);
  return fittings;
}

}  // namespace clrig::sizing
