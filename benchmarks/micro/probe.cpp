// The worker's part of the micro scenario.
#include "benchmarks/worker/probe.hpp"

#include <algorithm>

#include "benchmarks/micro/measurement.hpp"
#include "benchmarks/micro/shapes.hpp"

namespace clrig::micro {
namespace {

// Prints nothing, since the figures go to the harness.
struct SilentReporter : benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

Figures run_alone(Measurement& measurement, Seconds length) {
  // These settings override Google Benchmark's environment variables.
  measurement.register_as("micro")->MinTime(length.count())->Repetitions(1);
  SilentReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "micro");
  benchmark::ClearRegisteredBenchmarks();
  measurement.extend_to(length);
  Measurement::release_case();
  return measurement.figures();
}

// Also measures the standard shape, so that a driver which has become slower in one shape cannot hide that
// behind another.
void add_standard_shape(const CaseEntry& entry, CaseRequest request, Figures& best) try {
  request.standard_shape = true;
  Measurement measurement(entry, request);
  const Figures standard = run_alone(measurement, request.length);
  best.metrics["standard_value"] = standard.metrics.at("value");
  best.facts["standard_shape"] = standard.facts.at("shape");
  for (const auto& warning : standard.warnings) {
    if (!contains(best.warnings, warning)) best.warnings.push_back("in the standard shape, " + warning);
  }
} catch (const WorkFailed& failure) {
  if (failure.outcome() != Outcome::unsupported) throw;
  best.warnings.push_back(std::string("the standard shape was not measured: ") + failure.what());
}

Metrics measure(const ProbeCall& probe) {
  const Probe& order = *probe.order;
  const auto entries = case_entries();
  const CaseEntry& entry = *std::ranges::find(entries, text_at(order.axes, "benchmark"), &CaseEntry::name);
  const CaseRequest request{.device = find_device(order.pin, order.device, {}),
                            .axes = order.axes,
                            .gpu = order.gpu,
                            .length = Seconds(number_at(order.axes, "seconds"))};
  if (const auto reason = entry.lacking ? entry.lacking(request.device) : std::nullopt)
    throw WorkFailed(Outcome::unsupported, *reason);

  Measurement measurement(entry, request);
  measurement.when_ready = [&](Facts facts) {
    facts[unit_fact] = entry.unit.metric.unit;
    probe.note(std::move(facts));
  };
  Figures figures = run_alone(measurement, request.length);
  if (has_search(order.axes)) add_standard_shape(entry, request, figures);
  Measurement::release();
  probe.note(figures.facts);
  std::ranges::for_each(figures.warnings, probe.warn);
  return figures.metrics;
}

const RegisterProbe registration("micro", measure);

}  // namespace
}  // namespace clrig::micro
