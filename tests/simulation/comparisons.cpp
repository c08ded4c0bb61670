#include <algorithm>
#include <cmath>

#include "harness/analysis/compare/more_trials.hpp"
#include "harness/plan/cells.hpp"
#include "harness/trial/common_window.hpp"
#include "harness/util/text.hpp"
#include "tests/simulation/simulation.hpp"

namespace clrig::simulation {
namespace {

// What a trial's speed is multiplied by. `time` goes from 0 to 1 over ten rounds of trials.
using Noise = std::function<double(std::int64_t cell, double time, Random&)>;

double lognormal(double deviation, Random& random) {
  return std::exp(deviation * std::normal_distribution()(random));
}

Noise lognormal(double deviation) {
  return [=](std::int64_t, double, Random& random) { return lognormal(deviation, random); };
}

// In the first few cells, half the trials are slower by the factor.
Noise bimodal(double factor, std::int64_t cells) {
  return [=](std::int64_t cell, double, Random& random) {
    return lognormal(0.2, random) / (cell < cells && happens(0.5, random) ? factor : 1);
  };
}

struct SimulatedHost {
  Noise noise;
  std::int64_t cells = 50;
  // Of the new driver, in the first cell.
  double speed = 1;
  double failure_rate = 0;
  // Without it, clrig chooses, as it does by default.
  std::optional<int> trials;
  // Of `--budget`, after those trials.
  int looks = 0;
  // If any, each side has runs of its own, with this much noise for each run and again for each of its cells.
  int baseline_runs = 0;
  double run_noise = 0.03;
  // The last of those runs gets more trials while its comparison is open, as in the gate.
  bool gated = false;
  std::string device = "gpu";
};

Run plan_run(const SimulatedHost& world, const std::vector<std::string>& drivers, Random& random) {
  Run run{.manifest = {.seed = static_cast<std::uint32_t>(random()),
                       .plan = {.drivers = drivers, .trials = world.trials.value_or(first_chosen_trials)},
                       .metrics = window_metrics()}};
  if (!world.trials) run.manifest.plan.more_trials = MoreTrials::until_precise;
  for (std::int64_t cell = 0; cell < world.cells; ++cell) {
    for (const auto& driver : drivers) {
      run.manifest.cells.push_back(
          {driver + std::to_string(cell), {"made-up", {{"processes", cell}}}, driver, {world.device}});
    }
  }
  return run;
}

// Runs the trials that it lacks, in the real order.
void fill(Run& run, const SimulatedHost& world, const std::vector<double>& cell_effects, Random& random) {
  std::map<std::string, int> done;
  for (const Trial& trial : run.trials) ++done[trial.id.substr(0, trial.id.find('-'))];
  const double ten_rounds = 10 * static_cast<double>(run.manifest.cells.size());
  run.trials.reserve(run.planned());
  for (const auto& [cell, number] :
       schedule(run.manifest.cells, run.manifest.plan.trials, run.manifest.seed)) {
    if (number < done[cell->id]) continue;
    const std::int64_t index = integer_at(cell->what.axes, "processes");
    const double level = (index == 0 && cell->driver == "new" ? world.speed : 1) *
                         cell_effects[static_cast<std::size_t>(index)];
    const double time = std::fmod(static_cast<double>(run.trials.size()) / ten_rounds, 1);
    Trial& trial = run.trials.emplace_back(Trial{.id = cell->trial_id(number),
                                                 .scenario = cell->what.scenario,
                                                 .axes = cell->what.axes,
                                                 .driver = {cell->driver},
                                                 .device = {world.device},
                                                 .devices = {{{world.device}}},
                                                 .outcome = Outcome::pass});
    if (happens(world.failure_rate, random)) {
      trial.outcome = Outcome::crash;
      trial.failure = {.signature = "crash"};
      continue;
    }
    // The others are not slowed, so they cost power and add no evidence.
    trial.metrics["throughput"] = level * world.noise(index, time, random);
    for (const char* name : {"latency_p99_ms", "startup_s"})
      trial.metrics[name] =
          1 / (cell_effects[static_cast<std::size_t>(index)] * world.noise(index, time, random));
  }
}

// Makes the last of the runs as clrig would. Returns its last comparison, if it has one.
std::optional<Analysis> make_last(std::vector<Run>& runs, const SimulatedHost& world, bool is_judged,
                                  const std::vector<double>& cell_effects, Random& random) {
  Run& run = runs.back();
  for (int look = 0;; ++look) {
    fill(run, world, cell_effects, random);
    std::vector<Analysis> analyses;
    if (is_judged) analyses.push_back(compare(runs, {}));
    const auto additions = world.trials && look == world.looks
                               ? std::vector<AddedTrials>{}
                               : choose_added_trials(run, analyses, default_margin_percent,
                                                     {.trials = world.trials ? 1000 : most_chosen_trials});
    if (additions.empty()) return is_judged ? std::optional(std::move(analyses[0])) : std::nullopt;
    for (const auto& [ids, trials] : additions) {
      for (Cell& cell : run.manifest.cells) {
        if (std::ranges::count(ids, cell.id) > 0) cell.trials = trials;
      }
    }
  }
}

struct SimulatedComparison {
  Analysis analysis;
  // Of a cell in the last run, on average.
  double trials = 0;
};

SimulatedComparison simulate(const SimulatedHost& world, Random& random) {
  const auto cells = static_cast<std::size_t>(world.cells);
  std::vector<Run> runs;
  std::optional<Analysis> analysis;
  if (world.baseline_runs == 0) {
    runs.push_back(plan_run(world, {"old", "new"}, random));
    analysis = make_last(runs, world, true, std::vector<double>(cells, 1), random);
  }
  for (int number = 0; number <= world.baseline_runs && world.baseline_runs > 0; ++number) {
    std::vector<double> effects(cells, lognormal(world.run_noise, random));
    for (double& effect : effects) effect *= lognormal(world.run_noise, random);
    const bool is_last = number == world.baseline_runs;
    runs.push_back(plan_run(world, {is_last ? "new" : "old"}, random));
    analysis = make_last(runs, world, is_last && world.gated, effects, random);
  }
  return {analysis ? std::move(*analysis) : compare(runs, {}),
          static_cast<double>(runs.back().trials.size()) /
              static_cast<double>(runs.back().manifest.cells.size())};
}

auto how_often(SimulatedHost world, std::function<bool(const SimulatedComparison&)> happened) {
  return [world = std::move(world), happened = std::move(happened)](Random& random) {
    return once_if(happened(simulate(world, random)));
  };
}

auto exits(Exit status, SimulatedHost world) {
  return how_often(std::move(world), [=](const SimulatedComparison& simulated) {
    return simulated.analysis.status() == status;
  });
}

Claim alarms(const std::string& noise, SimulatedHost world, std::optional<double> at_most = 0.01) {
  return {"Equals exit 1: " + noise, exits(Exit::finding, std::move(world)), at_most};
}

Claim doubts(const std::string& noise, SimulatedHost world, std::optional<double> at_most) {
  const auto is_not_cleared = [](const SimulatedComparison& simulated) {
    return simulated.analysis.status() != Exit::ok;
  };
  return {"Equals exit with any status but 0: " + noise, how_often(std::move(world), is_not_cleared),
          at_most};
}

// How often the first cell's throughput gets that verdict.
auto first_reads(Verdict verdict, SimulatedHost world) {
  return how_often(std::move(world), [=](const SimulatedComparison& simulated) {
    return simulated.analysis.comparisons.front().verdict == verdict;
  });
}

Claim caught(const std::string& what, SimulatedHost world, std::optional<double> at_least) {
  return {.what = what, .simulate = first_reads(Verdict::worse, std::move(world)), .at_least = at_least};
}

Claim passes_slowdown(const std::string& how, SimulatedHost world) {
  world.speed = 0.6;
  return {"A cell that is 40% slower exits 0: " + how, exits(Exit::ok, std::move(world)), 0.05};
}

auto all_read_same(SimulatedHost world) {
  return [world = std::move(world)](Random& random) {
    auto rows = simulate(world, random).analysis.comparisons;
    std::erase_if(rows, [](const Comparison& row) { return row.metric != "throughput"; });
    return Count{static_cast<std::size_t>(std::ranges::count(rows, Verdict::same, &Comparison::verdict)),
                 rows.size()};
  };
}

}  // namespace

std::vector<Claim> comparison_claims() {
  const Noise skewed = [](std::int64_t, double, Random& random) {
    return 1 / (1 + (0.3 * std::exponential_distribution()(random)));
  };
  const Noise heavy = [](std::int64_t, double, Random& random) {
    return std::exp(std::clamp(0.1 * std::student_t_distribution(2.0)(random), -20.0, 20.0));
  };
  const Noise drifting = [](std::int64_t, double time, Random& random) {
    return lognormal(0.1, random) * (1 - (0.3 * time)) * (1 + (0.1 * std::sin(25 * time)));
  };
  const Noise quiet = lognormal(0.03);
  const Noise loud = lognormal(0.2);
  const SimulatedHost steady_gpu{.noise = lognormal(0.003), .baseline_runs = 1, .run_noise = 0.003};
  SimulatedHost slowed_gpu = steady_gpu;
  slowed_gpu.speed = 0.9;
  std::vector<Claim> claims{
      alarms("3%", {quiet}),
      alarms("6%", {lognormal(0.06)}),
      alarms("20%", {loud}),
      alarms("skewed, exponential delays of 30%", {skewed}),
      alarms("heavy-tailed, 10% times Student's t(2)", {heavy}),
      alarms("bimodal, modes 2 times apart", {bimodal(2, 50)}),
      alarms("bimodal, 5 times apart in 10 cells", {bimodal(5, 10)}),
      alarms("drifting by 30% with waves of 10%, and 10% lognormal", {drifting}),
      alarms("3%, and both fail 5% of trials", {.noise = quiet, .failure_rate = 0.05}),
      alarms("20%, and both fail 60% of trials", {.noise = loud, .failure_rate = 0.6}),
      alarms("20%, `--trials 10`", {.noise = loud, .trials = 10}),
      alarms("20%, `--trials 10` and two more looks of `--budget`",
             {.noise = loud, .trials = 10, .looks = 2}),
      alarms("separate runs, 1 baseline", {.noise = quiet, .baseline_runs = 1}, 0.02),
      alarms("separate runs, 1 baseline, in the gate", {.noise = quiet, .baseline_runs = 1, .gated = true},
             0.02),
      alarms("separate runs, 1 baseline, `--trials 10`", {.noise = quiet, .trials = 10, .baseline_runs = 1},
             0.02),
      alarms("separate runs, 3 baselines", {.noise = quiet, .baseline_runs = 3}, 0.02),
      alarms("separate runs, 10 baselines, in the gate", {.noise = quiet, .baseline_runs = 10, .gated = true},
             0.02),
      alarms("separate runs, 1 baseline, a processor with 20% and 5% between runs",
             {.noise = loud, .baseline_runs = 1, .run_noise = 0.05, .device = "cpu"}, 0.02),
      doubts("3%", {quiet}, 0.03),
      doubts("10%", {lognormal(0.1)}, 0.03),
      doubts("20%", {loud}, 0.03),
      doubts("20%, `--trials 10`", {.noise = loud, .trials = 10}, 0.05),
      doubts("separate runs, 1 baseline", {.noise = quiet, .baseline_runs = 1}, std::nullopt),
      doubts("separate runs, 1 baseline, a GPU with 0.3% of each noise", steady_gpu, 0.01),
      caught("A 10% slowdown is `worse`: 3%", {.noise = quiet, .speed = 0.9}, 0.95),
      caught("A 10% slowdown is `worse`: 6%", {.noise = lognormal(0.06), .speed = 0.9}, 0.9),
      caught("A 10% slowdown is `worse`: 6%, `--trials 10`",
             {.noise = lognormal(0.06), .speed = 0.9, .trials = 10}, std::nullopt),
      caught("A 10% slowdown is `worse`: separate runs, 1 baseline, a GPU with 0.3% of each noise",
             slowed_gpu, 0.95),
      caught("A halving is `worse`: separate runs, 1 baseline, a processor",
             {.noise = quiet, .speed = 0.5, .baseline_runs = 1, .device = "cpu"}, 0.99),
  };
  for (const int runs : {1, 2, 3, 5}) {
    claims.push_back(
        caught("A halving is `worse`: separate runs, " + counted(static_cast<std::size_t>(runs), "baseline"),
               {.noise = quiet, .speed = 0.5, .baseline_runs = runs}, 0.99));
  }
  claims.insert(
      claims.end(),
      {passes_slowdown("20%", {loud}),
       passes_slowdown("20%, `--trials 10`", {.noise = loud, .trials = 10}),
       passes_slowdown("1%, `--trials 3`", {.noise = lognormal(0.01), .trials = 3}),
       passes_slowdown("10%, `--trials 3`", {.noise = lognormal(0.1), .trials = 3}),
       passes_slowdown("20%, `--trials 3`", {.noise = loud, .trials = 3}),
       passes_slowdown("20%, `--trials 3`, and it is the only cell",
                       {.noise = loud, .cells = 1, .trials = 3}),
       passes_slowdown("the same in separate runs",
                       {.noise = loud, .cells = 1, .trials = 3, .baseline_runs = 1}),
       {.what = "An equal cell reads `same`: 3%", .simulate = all_read_same({quiet}), .at_least = 0.9},
       {.what = "A slowdown just at the margin reads `same`: one cell, 3%",
        .simulate = first_reads(Verdict::same, {.noise = quiet, .cells = 1, .speed = 0.95}),
        .at_most = 0.0625},
       {.what = "A run stops at 4 trials a cell: 0.5%",
        .simulate = how_often(
            {lognormal(0.005)},
            [](const SimulatedComparison& simulated) { return simulated.trials == first_chosen_trials; }),
        .at_least = 0.99}});
  return claims;
}

}  // namespace clrig::simulation
