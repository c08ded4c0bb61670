// `clrig size` measuring made-up devices, whose true answers a much longer simulation gives.
#include <memory>

#include "harness/analysis/sizing/search.hpp"
#include "harness/model/lead_in.hpp"
#include "harness/protocol/arrivals.hpp"
#include "harness/protocol/histogram.hpp"
#include "harness/util/containers.hpp"
#include "tests/simulation/device.hpp"

namespace clrig::simulation {
namespace {

constexpr std::array worker_counts{1, 2, 4, 8, 16, 32, 64};

class SizingCase {
 public:
  // The limit is 2 to 12 times the p99 of a step alone, and the demand is what 3 to 60 devices can do.
  explicit SizingCase(Random& random)
      : random_(&random),
        device_{scaling_curves.at(random() % scaling_curves.size()),
                step_sizes.at(random() % step_sizes.size()).second} {
    std::vector<double> sizes(10'000);
    for (double& size : sizes) size = device_.size(random);
    std::ranges::sort(sizes);
    for (int i = 0; i < 200'000; ++i) mean_size_ += device_.size(random) / 200'000;
    const auto between = [&](double low, double high) {
      return low * std::pow(high / low, std::uniform_real_distribution()(random));
    };
    request_.p99_ms = between(2, 12) * 1e3 * sizes[9900] / device_.speed(1);
    request_.demand = between(3, 60) * std::ranges::max(map_to_vector(
                                           worker_counts, [&](int workers) { return capacity(workers); }));
  }

  // With the default budget and overtime. Absent unless the answer is confirmed.
  [[nodiscard]] std::optional<sizing::Fit> measure() const {
    Run run{.manifest = {.purpose = sizing::run_purpose}};
    for (const int workers : worker_counts) {
      const Axes axes{{"workload", "fma"}, {"processes", workers}, {"seconds", 2}};
      run.manifest.cells.push_back(
          {std::to_string(workers), {sizing::sweep_scenario, axes}, "driver", {"gpu"}, 0});
    }
    sizing::Search search(request_, std::nullopt);
    for (auto time = sizing::search_time(std::nullopt); const auto next = search.next(run, time);) {
      run.trials.push_back(trial_of(next->cell));
      time.left -= Seconds(run.trials.back().duration_s);
    }
    const auto options = size_fleet({&run, 1}, request_).options;
    if (options.empty() || options[0].fit.basis != sizing::FitBasis::confirmed) return std::nullopt;
    return options[0].fit;
  }

  [[nodiscard]] bool meets_p99(int workers, double devices) const {
    constexpr std::size_t stretches = 30;
    constexpr std::size_t requests = 10'000;
    std::size_t over = 0;
    for (std::size_t stretch = 0; stretch < stretches && 100 * over <= stretches * requests; ++stretch) {
      for (const Served& one : noisy().serve(workers, request_.demand / devices, requests, *random_))
        over += one.latency_ms() > request_.p99_ms ? 1 : 0;
    }
    return 100 * over <= stretches * requests;
  }

  [[nodiscard]] bool can_serve_with(double devices) const {
    return std::ranges::any_of(worker_counts, [&](int workers) {
      return request_.demand / devices <= (1 - (request_.headroom_percent / 100)) * capacity(workers) &&
             meets_p99(workers, devices);
    });
  }

 private:
  [[nodiscard]] double capacity(int workers) const { return device_.speed(workers) / mean_size_; }

  // Trials differ by 2% in speed.
  [[nodiscard]] SimulatedDevice noisy() const {
    return {device_.speed, device_.size, std::lognormal_distribution(0.0, 0.02)(*random_)};
  }

  // Starting takes a third of a second for each worker, as it does for Magick++ on an H200.
  [[nodiscard]] Trial trial_of(const Cell& cell) const {
    const Axes& axes = cell.what.axes;
    const auto workers = static_cast<int>(integer_at(axes, "processes"));
    const double load = axes.contains("rate") ? number_at(axes, "rate") : 0;
    const double seconds = number_at(axes, "seconds");
    const auto at = [](double time_s) { return Time(ticks(Seconds(time_s))); };
    const Window window{at(lead_in_share * seconds), at((1 + lead_in_share) * seconds)};

    const auto latency = std::make_unique<Histogram>();
    const auto by_part = std::make_unique<LatencyByPart>();
    double requests = 0;
    const auto enough =
        static_cast<std::size_t>(100 + (1.5 * seconds * (load > 0 ? load : capacity(workers))));
    for (const Served& one : noisy().serve(workers, load, enough, *random_)) {
      const Time time = at(load > 0 ? one.arrived_s : one.ended_s);
      if (time < window.begin || time >= window.end) continue;
      ++requests;
      latency->add(ticks(Seconds(one.ended_s - one.arrived_s)));
      by_part->add(window, time, ticks(Seconds(one.ended_s - one.arrived_s)));
    }
    const auto ms = [&](double percent) { return 1e3 * Seconds(latency->quantile(percent / 100)).count(); };
    Trial trial{.scenario = cell.what.scenario,
                .axes = axes,
                .duration_s = 1 + (workers / 3.0) + ((1 + lead_in_share) * seconds),
                .driver = {cell.driver},
                .device = {"gpu"},
                .devices = {{{"gpu"}}},
                .outcome = Outcome::pass,
                .metrics = {{"throughput", requests / seconds},
                            {"latency_p50_ms", ms(50)},
                            {"latency_p99_ms", ms(99)},
                            {"latency_max_ms", ms(100)},
                            {"arrivals", requests},
                            {"independent_arrivals", requests / design_effect(by_part->histograms())}}};
    for (const double percent : recorded_percentiles)
      trial.devices[0].latency_percentiles.push_back({percent, ms(percent)});
    return trial;
  }

  Random* random_;
  SimulatedDevice device_;
  double mean_size_ = 0;
  sizing::SizingRequest request_;
};

// A case without a confirmed answer counts against each claim.
Claim claim_that(std::string what, std::optional<double> at_least,
                 std::function<bool(const SizingCase&, int workers, double devices)> holds) {
  const auto simulate = [holds = std::move(holds)](Random& random) {
    const SizingCase one(random);
    const auto fit = one.measure();
    return once_if(fit && holds(one, fit->processes, static_cast<double>(fit->devices_serving.value_or(0))));
  };
  return {.what = "size: " + std::move(what),
          .simulate = simulate,
          .at_least = at_least,
          .weight = at_least ? 0.2 : 0.25};
}

auto is_within(double factor) {
  return [factor](const SizingCase& one, int /*workers*/, double devices) {
    return !one.can_serve_with(std::ceil(devices / factor) - 1);
  };
}

}  // namespace

std::vector<Claim> sizing_claims() {
  return {claim_that("the answer is confirmed, and meets its p99", 0.95, &SizingCase::meets_p99),
          claim_that("it is within 10% of the fewest devices that do", 0.5, is_within(1.1)),
          claim_that("it is within 25% of them", std::nullopt, is_within(1.25))};
}

}  // namespace clrig::simulation
