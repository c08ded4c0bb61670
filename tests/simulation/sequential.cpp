#include <fmt/format.h>

#include "harness/analysis/sequential/bisect.hpp"
#include "harness/analysis/sequential/verify.hpp"
#include "tests/simulation/simulation.hpp"

namespace clrig::simulation {
namespace {

// With `stored`, it has just that many trials of each cell.
TrialSource failing(const std::string& name, double rate, std::optional<int> stored, Random& random) {
  const auto source = [rate, stored, &random](std::size_t, int number) -> std::variant<Trial, std::string> {
    if (stored && number >= *stored) return "there are no more";
    if (!happens(rate, random)) return Trial{.outcome = Outcome::pass};
    return Trial{.outcome = Outcome::crash, .failure = Failure{.signature = "crash"}};
  };
  return {{{name}, stored ? std::optional(name) : std::nullopt}, source};
}

struct Sides {
  double broken_rate;
  double candidate_rate;
  std::optional<int> broken_stored;
  std::optional<int> candidate_stored;
  std::size_t cells = 1;
};

auto called_fixed(const Sides& sides) {
  return [=](Random& random) {
    TrialSource broken = failing("broken", sides.broken_rate, sides.broken_stored, random);
    TrialSource candidate = failing("candidate", sides.candidate_rate, sides.candidate_stored, random);
    const VerifyOptions options{.seed = static_cast<std::uint32_t>(random())};
    return once_if(verify(broken, candidate, std::vector<TestedCell>(sides.cells), options).verdict ==
                   FixStatus::fixed);
  };
}

// Of eight versions, where any but the oldest may be the first to fail one trial in five.
auto bisection_is(bool right, bool newest_is_good = false) {
  return [=](Random& random) {
    constexpr std::size_t count = 8;
    const std::size_t first_bad = 1 + (random() % (count - (newest_is_good ? 2 : 1)));
    std::vector<TrialSource> versions;
    versions.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      const bool good = i < first_bad || (newest_is_good && i + 1 == count);
      versions.push_back(failing(std::to_string(i), good ? 0 : 0.2, {}, random));
    }
    const Manifest manifest;
    const Bisection result = bisect(versions, {TestedCell{}},
                                    {.settings = {&manifest}, .seed = static_cast<std::uint32_t>(random())});
    return once_if(result.verdict == Bisected::found &&
                   (result.first_bad == std::to_string(first_bad)) == right);
  };
}

Count blames_an_equal(Random& random) {
  constexpr std::size_t count = 8;
  const auto source = [&random](std::size_t, int) -> std::variant<Trial, std::string> {
    return Trial{.outcome = Outcome::pass,
                 .metrics = {{"throughput", std::lognormal_distribution(0.0, 0.1)(random)}}};
  };
  std::vector<TrialSource> versions;
  versions.reserve(count);
  for (std::size_t i = 0; i < count; ++i) versions.emplace_back(Identity{{std::to_string(i)}}, source);
  const Manifest manifest{.metrics = {{"throughput", "", Better::higher, "", true}}};
  const BisectOptions options{.settings = {&manifest}, .seed = static_cast<std::uint32_t>(random())};
  return once_if(bisect(versions, {TestedCell{}}, options).verdict == Bisected::found);
}

}  // namespace

std::vector<Claim> sequential_claims() {
  std::vector<Claim> claims;
  const auto unfixed = [&](const std::string& how, const Sides& sides) {
    claims.push_back({.what = fmt::format("`verify` calls an unfixed fault fixed: its rate is {:g}%{}",
                                          100 * sides.broken_rate, how),
                      .simulate = called_fixed(sides),
                      .at_most = 0.01,
                      .weight = 4});
  };
  for (const double rate : {0.5, 0.2, 0.05}) unfixed("", {rate, rate});
  for (const double rate : {0.2, 0.02}) unfixed(", broken side stored, 30 trials", {rate, rate, 30});
  unfixed(", the same with 20 cells", {0.002, 0.002, 30, {}, 20});
  unfixed(", candidate stored, 90 trials", {0.03, 0.03, {}, 90});
  unfixed(", both stored, 90 trials", {0.03, 0.03, 90, 90});
  for (const double rate : {0.1, 0.05}) {
    claims.push_back(
        {.what = fmt::format("`verify` calls a fault fixed that fell from 100% to {:g}%", 100 * rate),
         .simulate = called_fixed({1, rate}),
         .at_most = 0.01,
         .weight = 4});
  }
  claims.push_back({.what = "`verify` calls a fixed fault fixed: its rate was 20%",
                    .simulate = called_fixed({0.2, 0}),
                    .at_least = 0.99});
  claims.push_back({.what = "`bisect` names the wrong one of 8 versions: the fault has a rate of 20%",
                    .simulate = bisection_is(false),
                    .at_most = 0.01});
  claims.push_back(
      {.what = "`bisect` names the right one", .simulate = bisection_is(true), .at_least = 0.98});
  claims.push_back({.what = "`bisect` names the right one, though the newest is good again",
                    .simulate = bisection_is(true, true),
                    .at_least = 0.98});
  claims.push_back({.what = "`bisect` names one of 8 equal versions as slower: 10% lognormal",
                    .simulate = blames_an_equal,
                    .at_most = 0.01});
  return claims;
}

}  // namespace clrig::simulation
