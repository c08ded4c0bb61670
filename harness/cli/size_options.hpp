// The flags that go with --demand, in `size` and `report`.
#pragma once

#include "harness/analysis/sizing/sizing.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"

namespace clrig {

inline constexpr const char* demand_help = "The rate to serve, in the workload's own unit, such as images/s";

struct SizeOptions {
  Flag p99_ms;
  Flag headroom;
  Flag spares;
  Words prices;
  Words where;

  [[nodiscard]] bool any() const { return p99_ms || headroom || spares || !prices.empty() || !where.empty(); }
};

void add_size_options(const Parser& parser, SizeOptions& options);

// Throws UsageError.
sizing::SizingRequest sizing_request_of(const std::string& demand, const SizeOptions& options);

}  // namespace clrig
