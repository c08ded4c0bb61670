// Runs a case as one of Google Benchmark's benchmarks.
#pragma once

#include <benchmark/benchmark.h>

#include "benchmarks/micro/case.hpp"

namespace clrig::micro {

struct Figures {
  Metrics metrics;
  Facts facts;
  std::vector<std::string> warnings;
};

struct Totals {
  std::int64_t runs = 0;
  Timing sum;

  void add(const Timing& timing);
};

// Google Benchmark decides how often the case runs, and calls it again for each guess and each repetition.
class Measurement {
 public:
  Measurement(CaseEntry entry, CaseRequest request)
      : entry_(std::move(entry)), request_(std::move(request)) {}

  // This object must outlive the run of the benchmarks.
  benchmark::internal::Benchmark* register_as(const std::string& name);
  // Called with the case's facts once it is ready to be measured. May be null.
  std::function<void(const Facts&)> when_ready;

  // Google Benchmark stops early where a run is far smaller or larger than an iteration. This runs the rest.
  // Throws what went wrong in any call.
  void extend_to(Seconds length);
  // The figures of the latest measurement.
  [[nodiscard]] const Figures& figures() const { return figures_; }
  // Null if nothing went wrong.
  [[nodiscard]] const std::exception_ptr& failure() const { return failure_; }

  // Only one case is kept prepared at a time, since each may take a large part of the device's memory.
  static void release_case();
  // Releases the case and the shared context.
  static void release();

 private:
  MicroCase& prepared();
  void measure(benchmark::State& state);
  void conclude(MicroCase& one);

  CaseEntry entry_;
  CaseRequest request_;
  Totals totals_;
  Figures figures_;
  std::exception_ptr failure_;
};

}  // namespace clrig::micro
