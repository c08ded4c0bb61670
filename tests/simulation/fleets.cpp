#include <algorithm>
#include <cmath>

#include "harness/analysis/fleet/fleet.hpp"
#include "tests/simulation/simulation.hpp"

namespace clrig::simulation {
namespace {

// What a speed is multiplied by.
using Factor = std::function<double(Random&)>;

Factor lognormal(double deviation) {
  return [=](Random& random) { return std::exp(deviation * std::normal_distribution()(random)); };
}

Factor heavy(double scale, double degrees) {
  return [=](Random& random) {
    return std::exp(std::clamp(scale * std::student_t_distribution(degrees)(random), -20.0, 20.0));
  };
}

Factor halved(double chance) {
  return [=](Random& random) { return lognormal(0.05)(random) / (happens(chance, random) ? 2 : 1); };
}

struct SimulatedFleet {
  std::size_t nodes = 3;
  int trials = 3;
  Factor noise = lognormal(0.03);
  Factor spread = lognormal(0.03);
  std::int64_t cases = 1;
  // Of the first nodes. With two drivers, only under the second.
  std::vector<double> speeds;
  // A node's rate is this times its `proneness`.
  double failure_rate = 0;
  Factor proneness = lognormal(0);
  std::vector<std::string> drivers{"only"};
  // Whether trials also have a start-up time and a size, which are judged with tolerances.
  bool footprints = false;
};

void add_trials(const SimulatedFleet& farm, const Trial& pattern, double speed, double failure_rate, Run& run,
                Random& random) {
  for (int number = 0; number < farm.trials; ++number) {
    Trial& trial = run.trials.emplace_back(pattern);
    if (happens(failure_rate, random)) {
      trial.outcome = Outcome::crash;
      trial.failure = {.signature = "crash"};
    } else {
      trial.metrics = {{"throughput", speed * farm.noise(random)},
                       {"latency_p99_ms", 1 / (speed * farm.noise(random))}};
      if (!farm.footprints) continue;
      trial.metrics["startup_s"] = lognormal(0.2)(random);
      trial.metrics["host_memory_mib"] = 200 * lognormal(0.03)(random);
    }
  }
}

Run run_on(const SimulatedFleet& farm, Random& random) {
  Run run{.manifest = {.plan = {.drivers = farm.drivers},
                       .metrics = {{"throughput", "", Better::higher, "", true},
                                   {"latency_p99_ms", "", Better::lower, "", true}}}};
  if (farm.footprints) {
    run.manifest.metrics.push_back({"startup_s", "", Better::lower, "", true, Tolerance{50, 0.25}});
    run.manifest.metrics.push_back({"host_memory_mib", "", Better::lower, "", true, Tolerance{25, 32}});
  }
  run.trials.reserve(farm.nodes * farm.drivers.size() * static_cast<std::size_t>(farm.cases * farm.trials));
  for (std::size_t node = 0; node < farm.nodes; ++node) {
    const double own = farm.spread(random);
    const double failure_rate = std::min(1.0, farm.failure_rate * farm.proneness(random));
    for (const auto& driver : farm.drivers) {
      const double planted =
          node < farm.speeds.size() && driver == farm.drivers.back() ? farm.speeds[node] : 1;
      for (std::int64_t number = 0; number < farm.cases; ++number) {
        const Trial pattern{.scenario = "made-up",
                            .axes = {{"processes", number}},
                            .host = std::to_string(node),
                            .driver = {driver},
                            .device = {"gpu"},
                            .devices = {{{"gpu"}}},
                            .outcome = Outcome::pass};
        add_trials(farm, pattern, own * planted, failure_rate, run, random);
      }
    }
  }
  return run;
}

// Large fleets take long, and there are many chances in each.
Claim claim_about(const SimulatedFleet& farm, std::string what, std::function<bool(const Run&)> happened) {
  const auto trials = static_cast<double>(farm.nodes) * farm.trials * static_cast<double>(farm.cases);
  return {.what = std::move(what),
          .simulate = [farm, happened = std::move(happened)](
                          Random& random) { return once_if(happened(run_on(farm, random))); },
          .weight = trials > 500 ? 0.25 : 4};
}

Claim alarms(const std::string& what, const SimulatedFleet& farm, std::optional<double> at_most = 0.01) {
  Claim claim = claim_about(farm, "`fleet` names a healthy node: " + what, [](const Run& run) {
    return !fleet::analyse_fleet({&run, 1}, {}).named.empty();
  });
  claim.at_most = at_most;
  return claim;
}

Claim names(const std::string& what, const SimulatedFleet& farm,
            std::optional<double> at_least = std::nullopt) {
  Claim claim =
      claim_about(farm, "`fleet` names just the slow: " + what, [slow = farm.speeds.size()](const Run& run) {
        const auto named = fleet::analyse_fleet({&run, 1}, {}).named;
        return named.size() == slow && std::ranges::all_of(named, [&](const fleet::Outlier& one) {
                 return std::stoul(one.host) < slow;
               });
      });
  claim.at_least = at_least;
  return claim;
}

Claim clears(const std::string& what, const SimulatedFleet& farm,
             std::optional<double> promise = std::nullopt) {
  const bool healthy = farm.speeds.empty();
  Claim claim = claim_about(
      farm, (healthy ? "`fleet` clears a healthy fleet: " : "`fleet` clears a slow node: ") + what,
      [](const Run& run) {
        return fleet::analyse_fleet({&run, 1}, {}).verdict == fleet::FleetVerdict::alike;
      });
  (healthy ? claim.at_least : claim.at_most) = promise;
  return claim;
}

// Between two drivers.
Claim compares(const std::string& what, SimulatedFleet farm) {
  farm.drivers = {"old", "new"};
  const bool equal = farm.speeds.empty();
  Claim claim =
      claim_about(farm, (equal ? "Any alarm between equals over a fleet: " : "`worse` over a fleet: ") + what,
                  [=](const Run& run) {
                    const Analysis analysis = compare({&run, 1}, {});
                    return analysis.has_finding() || (equal && analysis.count(Verdict::better) > 0);
                  });
  (equal ? claim.at_most : claim.at_least) = equal ? 0.01 : 0.95;
  return claim;
}

}  // namespace

std::vector<Claim> fleet_claims() {
  const auto times = [](std::size_t nodes, double speed) { return std::vector<double>(nodes, speed); };
  const Factor busy = lognormal(0.15);
  const Factor busier = lognormal(0.23);
  const Factor noisy = heavy(0.1, 2);
  return {
      alarms("3 nodes, 3 trials, 15%", {.noise = busy}),
      alarms("3 nodes, 3 trials, 23%", {.noise = busier}, 0.02),
      alarms("3 nodes, 5 trials, 23%", {.trials = 5, .noise = busier}),
      alarms("3 nodes, 3 trials, heavy-tailed", {.noise = noisy}),
      alarms("3 nodes, 3 trials, 10 cases, 23%", {.noise = busier, .cases = 10}),
      alarms("3 nodes, 3 trials, a fifth of trials at half speed", {.noise = halved(0.2)}, 0.02),
      alarms("3 nodes, 10 trials, nodes 5% apart", {.trials = 10, .spread = lognormal(0.05)}),
      alarms("3 nodes, 10 trials, nodes 10% apart", {.trials = 10, .spread = lognormal(0.1)}, std::nullopt),
      alarms("3 nodes, 3 trials, all fail 30%", {.failure_rate = 0.3}, 0.02),
      alarms("20 nodes, 5 trials, heavy-tailed, 5% apart", {20, 5, noisy, lognormal(0.05)}),
      alarms("1,000 nodes, 5 trials, 3%", {1000, 5}),
      alarms("1,000 nodes, 5 trials, 10% apart", {.nodes = 1000, .trials = 5, .spread = lognormal(0.1)}),
      alarms("1,000 nodes, 3 trials, 2 cases, heavy-tailed", {.nodes = 1000, .noise = noisy, .cases = 2}),
      alarms("1,000 nodes, 5 trials, a tenth of trials at half speed", {1000, 5, halved(0.1)}),
      alarms("1,000 nodes, 5 trials, 2% times t(5) apart",
             {.nodes = 1000, .trials = 5, .spread = heavy(0.02, 5)}, std::nullopt),
      alarms("1,000 nodes, 5 trials, failing 5% with a spread of 50%",
             {.nodes = 1000, .trials = 5, .failure_rate = 0.05, .proneness = lognormal(0.5)}),
      alarms("20 nodes, 5 trials, 3%, with start-up and memory",
             {.nodes = 20, .trials = 5, .footprints = true}),
      clears("3 nodes, 3 trials, 3%", {}, 0.97),
      clears("3 nodes, 3 trials, 23%", {.noise = busier}),
      clears("3 nodes, 5 trials, 15%", {.trials = 5, .noise = busy}),
      clears("20 nodes, 5 trials, 5 cases, 10%, with start-up and memory",
             {.nodes = 20, .trials = 5, .noise = lognormal(0.1), .cases = 5, .footprints = true}),
      clears("1,000 nodes, 5 trials, 3%", {1000, 5}, 0.97),
      clears("1 of 3 at 60%, 3 trials, 10%", {.noise = lognormal(0.1), .speeds = {0.6}}, 0.05),
      clears("1 of 3 at 60%, 3 trials, 23%", {.noise = busier, .speeds = {0.6}}),
      clears("1 of 20 at 60%, 5 trials, 15%", {.nodes = 20, .trials = 5, .noise = busy, .speeds = {0.6}},
             0.05),
      names("1 of 3 at half speed, 3 trials, 10%", {.noise = lognormal(0.1), .speeds = {0.5}}, 0.95),
      names("1 of 3 at half speed, 3 trials, 15%", {.noise = busy, .speeds = {0.5}}),
      names("1 of 3 at half speed, 5 trials, 15%", {.trials = 5, .noise = busy, .speeds = {0.5}}, 0.95),
      names("1 of 3 at half speed, 3 trials, 23%", {.noise = busier, .speeds = {0.5}}),
      names("1 of 3 at half speed, 5 trials, 23%", {.trials = 5, .noise = busier, .speeds = {0.5}}),
      names("1 of 3 at a fifth, 3 trials, 23%", {.noise = busier, .speeds = {0.2}}, 0.95),
      names("2 of 3, at half and a fifth, 5 trials, 15%", {.trials = 5, .noise = busy, .speeds = {0.5, 0.2}}),
      names("8 of 20 at 70%, 5 trials, 3%", {.nodes = 20, .trials = 5, .speeds = times(8, 0.7)}, 0.95),
      names("1 of 1,000 at 75%, 5 trials, 3%", {.nodes = 1000, .trials = 5, .speeds = {0.75}}, 0.95),
      names("600 of 1,000 at half speed, 5 trials, 3%",
            {.nodes = 1000, .trials = 5, .speeds = times(600, 0.5)}, 0.95),
      compares("8 nodes, 3 trials, 5 cases, 23%", {.nodes = 8, .noise = busier, .cases = 5}),
      compares("8 nodes, 5 trials, heavy-tailed", {8, 5, noisy}),
      compares("200 nodes, 5 trials, heavy-tailed, failing 2%",
               {.nodes = 200, .trials = 5, .noise = noisy, .failure_rate = 0.02}),
      compares("all 8 nodes 20% slower, 5 trials, 3%", {.nodes = 8, .trials = 5, .speeds = times(8, 0.8)}),
      compares("all 200 nodes 10% slower, 3 trials, 15%",
               {.nodes = 200, .noise = busy, .speeds = times(200, 0.9)}),
      compares("5 of 200 nodes 20% slower, 10 trials, 3%",
               {.nodes = 200, .trials = 10, .speeds = times(5, 0.8)}),
  };
}

}  // namespace clrig::simulation
