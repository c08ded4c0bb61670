#include "benchmarks/micro/measurement.hpp"

#include <fmt/format.h>

#include <cmath>

#include "benchmarks/micro/profiled_session.hpp"

namespace clrig::micro {
namespace {

// Clocks are given in whole megahertz, and timers drift.
constexpr double limit_tolerance = 1.005;
// One delay on the host can make a short measurement disagree with an honest timer, so that is made again.
constexpr int most_measurements = 3;
constexpr Seconds longest_repeated{1};

struct Prepared {
  const Measurement* owner = nullptr;
  std::unique_ptr<MicroCase> one;
  std::vector<std::shared_ptr<void>> abandoned;
};

// Never destroyed: by the time of exit handlers, the driver may have gone.
Prepared& current() {
  static auto* const prepared = new Prepared;
  return *prepared;
}

Figures figures_of(const MicroCase& one, const Unit& unit, const Totals& totals) {
  const Timing& sum = totals.sum;
  const auto runs = static_cast<double>(totals.runs);
  const double work = one.work() * runs;
  Figures figures{one.details, one.facts};
  figures.metrics["value"] = figures.metrics[unit.metric.name] = unit.figure(work, sum.time);
  figures.metrics["wall_value"] = unit.figure(work, sum.wall);
  figures.metrics["measured_s"] = sum.time.count();
  for (const auto& [name, time] : sum.parts) figures.metrics[name] = 1e6 * time.count() / runs;

  figures.facts["timer"] = sum.timer == Timer::device ? "device" : "host";
  if (sum.timer == Timer::host_instead)
    figures.warnings.emplace_back(
        "the device's timer disagreed with the host's clock, which was used instead; either the timer leaves "
        "out some work or the host was busy");

  if (!one.limit) return figures;
  const double share = work / sum.time.count() / *one.limit;
  figures.metrics["limit"] = *one.limit / unit.scale;
  figures.metrics["percent_of_limit"] = 100 * share;
  if (share <= limit_tolerance) return figures;
  throw WorkFailed(Outcome::violation, "beyond-limit",
                   fmt::format("{:.5g} {} is more than the hardware's limit of {:.5g}",
                               figures.metrics["value"], unit.metric.unit, figures.metrics["limit"]));
}

void show(const Figures& figures, const Unit& unit, benchmark::State& state) {
  for (const auto& [name, value] : figures.metrics) {
    if (name != unit.metric.name && name != "measured_s") state.counters[name] = value;
  }
  std::string label = fmt::format("{:.6g} {}", figures.metrics.at("value"), unit.metric.unit);
  if (const auto shape = figures.facts.find("shape"); shape != figures.facts.end())
    label += ", " + shape->second;
  for (const auto& warning : figures.warnings) label += "; " + warning;
  state.SetLabel(label);
}

}  // namespace

void Totals::add(const Timing& timing) {
  ++runs;
  sum.wall += timing.wall;
  if (sum.timer == Timer::host_instead) {
    sum.time = sum.wall;
    return;
  }
  sum.timer = timing.timer;
  sum.time += timing.time;
  sum.session = timing.session;
  sum.call = timing.call;
  for (const auto& [name, time] : timing.parts) sum.parts[name] += time;
}

benchmark::internal::Benchmark* Measurement::register_as(const std::string& name) {
  const auto call = [this](benchmark::State& state) {
    try {
      if (failure_) std::rethrow_exception(failure_);
      measure(state);
    } catch (const std::exception& error) {
      failure_ = std::current_exception();
      // After a failure nothing is released, or a second fault could hide the first.
      current().abandoned.emplace_back(std::move(current().one));
      current().abandoned.emplace_back(take_shared_session());
      state.SkipWithError(error.what());
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), call)->UseManualTime();
}

void Measurement::release_case() {
  progress().enter(Phase::teardown);
  if (current().one) current().one->finish();
  current().owner = nullptr;
  current().one.reset();
  cl::check_releases();
}

void Measurement::release() {
  release_case();
  take_shared_session();
  cl::check_releases();
}

MicroCase& Measurement::prepared() {
  Prepared& kept = current();
  if (kept.owner == this) return *kept.one;
  release_case();
  kept.one = entry_.prepare(request_);
  kept.owner = this;
  progress().enter(Phase::warmup);
  calibrate(*kept.one, request_.run_length());
  kept.one->verify();
  if (when_ready) when_ready(kept.one->facts);
  return *kept.one;
}

void Measurement::measure(benchmark::State& state) {
  MicroCase& one = prepared();
  const double quanta = one.work() / entry_.unit.quantum;
  const double batch = std::ceil(quanta);
  progress().enter(Phase::measure);
  totals_ = {};
  while (state.KeepRunningBatch(static_cast<benchmark::IterationCount>(batch))) totals_.add(one.run());
  conclude(one);
  // Set once for all the runs, since only now is it known which clock counts.
  state.SetIterationTime(totals_.sum.time.count() * batch / quanta);
  show(figures_, entry_.unit, state);
}

void Measurement::extend_to(Seconds length) {
  if (failure_) std::rethrow_exception(failure_);
  while (totals_.sum.time < length) {
    MicroCase& one = prepared();
    progress().enter(Phase::measure);
    // The host's time bounds it too, should the device's timer leave work out.
    while (totals_.sum.time < length && totals_.sum.wall < 10 * length) totals_.add(one.run());
    conclude(one);
  }
}

void Measurement::conclude(MicroCase& one) {
  Timing checked = checked_against_host(totals_.sum, totals_.runs);
  for (int made = 1;
       made < most_measurements && checked.timer != totals_.sum.timer && checked.wall < longest_repeated;
       ++made) {
    for (const auto runs = std::exchange(totals_, {}).runs; totals_.runs < runs;) totals_.add(one.run());
    checked = checked_against_host(totals_.sum, totals_.runs);
  }
  totals_.sum = checked;
  progress().enter(Phase::verify);
  one.verify();
  figures_ = figures_of(one, entry_.unit, totals_);
}

}  // namespace clrig::micro
