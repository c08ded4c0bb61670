// Usage: error-rates REPEATS [PART OF A CLAIM]
// Prints the rates that docs/method.md quotes, and fails if a rate is clearly on the wrong side of its
// promise.
#include <fmt/format.h>

#include <cstdio>
#include <span>

#include "harness/util/words.hpp"
#include "tests/simulation/simulation.hpp"

namespace clrig::simulation {
namespace {

bool holds(const Claim& claim, int repeats) {
  std::seed_seq seed(claim.what.begin(), claim.what.end());
  Random random(seed);
  Count total{};
  for (int repeat = 0; repeat < claim.repeats_for(repeats); ++repeat) {
    const Count count = claim.simulate(random);
    total = {total.hits + count.hits, total.of + count.of};
  }
  const Interval plausible = interval_of_rate(total, 0.998);
  const bool kept =
      plausible.low <= claim.at_most.value_or(1) && plausible.high >= claim.at_least.value_or(0);
  std::string promise;
  if (claim.at_most) promise = fmt::format("at most {:g}%", 100 * *claim.at_most);
  if (claim.at_least) promise = fmt::format("at least {:g}%", 100 * *claim.at_least);
  fmt::print("| {} | {:.2f}% | {} | {}{} |\n", claim.what, 100 * total.rate(), total.of, promise,
             kept ? "" : ": BROKEN");
  std::fflush(stdout);
  return kept;
}

}  // namespace
}  // namespace clrig::simulation

int main(int argc, char** argv) try {
  using namespace clrig::simulation;  // NOLINT(google-build-using-namespace)
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  const int repeats = argc > 1 ? clrig::parse_number<int>(arguments[1]).value_or(0) : 0;
  if (repeats <= 0) throw std::invalid_argument("usage: error-rates REPEATS [PART OF A CLAIM]");
  fmt::print("| What happened | Rate | Of | Promise |\n|---|---|---|---|\n");
  bool all = true;
  for (const auto& claims : {comparison_claims(), sequential_claims(), fleet_claims(), sizing_claims()}) {
    for (const Claim& claim : claims) {
      if (argc < 3 || claim.what.find(arguments[2]) != std::string::npos) all = holds(claim, repeats) && all;
    }
  }
  return all ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
