#include "harness/analysis/sizing/search.hpp"

#include <fmt/format.h>

#include <list>

#include "harness/stats/statistics.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/text.hpp"

namespace clrig::sizing {
namespace {

int workers_in(const Axes& axes) {
  return static_cast<int>(integer_at(axes, "processes"));
}

// The cells that differ only in their number of workers, and their trials so far.
struct CountSweep {
  std::map<int, const Cell*> cells;
  std::map<int, std::vector<const Trial*>> flat_out;
  // The first trial with the fewest workers that was unsupported or a harness error, and the fewest that
  // failed.
  const Trial* without_result = nullptr;
  int failed_at = INT_MAX;

  [[nodiscard]] const Cell& first() const { return *cells.begin()->second; }

  void add(const Trial& trial) {
    const int workers = workers_in(trial.axes);
    if (is_failure(trial.outcome)) {
      failed_at = std::min(failed_at, workers);
    } else if (trial.outcome != Outcome::pass) {
      if (without_result == nullptr || workers < workers_in(without_result->axes)) without_result = &trial;
    } else if (!trial.axes.contains("rate")) {
      flat_out[workers].push_back(&trial);
    }
  }

  [[nodiscard]] bool can_run(int workers) const {
    return workers < failed_at && (without_result == nullptr || workers < workers_in(without_result->axes));
  }

  // Counts ascend until one fails, or four times the workers have gained under 5%, or so many share the
  // device that their median step is over the limit on p99.
  [[nodiscard]] const Cell* next_cell(std::optional<double> p99_ms) const {
    int plateau = INT_MAX;
    int last = 0;
    double best = 0;
    for (const auto& [workers, cell] : cells) {
      if (!can_run(workers) || last / 4 >= plateau) return nullptr;
      if (!flat_out.contains(workers)) return cell;
      // Only first trials count, so that a sweep which has ended stays so.
      if (const double rate = lookup_or(flat_out.at(workers)[0]->metrics, "throughput"); rate > 1.05 * best) {
        best = rate;
        plateau = workers;
      }
      last = workers;
      if (p99_ms && lookup_or(flat_out.at(workers)[0]->metrics, "latency_p50_ms") > *p99_ms) return nullptr;
    }
    return nullptr;
  }

  [[nodiscard]] std::map<int, TrialCost> costs() const {
    std::map<int, TrialCost> all;
    for (const auto& [workers, trials] : flat_out) {
      const double duration = median(map_to_vector(trials, &Trial::duration_s));
      if (can_run(workers))
        all[workers] = {duration, std::max(0.0, duration - number_at(trials[0]->axes, "seconds"))};
    }
    return all;
  }

  [[nodiscard]] bool is_of(const Setup& setup, const Evidence& evidence) const {
    const Cell& cell = first();
    return setup.driver == cell.driver && setup.axes == work_of(cell.what.axes) &&
           setup.sharing_mode == sharing_mode_of(cell.what.axes) &&
           std::ranges::any_of(evidence.nodes,
                               [&](const auto& node) { return node.first.devices == cell.devices; });
  }
};

// In the order of the run's cells.
std::vector<CountSweep> sweeps_of(const Run& run) {
  std::map<std::tuple<std::string, std::string, Axes, SharingMode>, std::size_t> numbers;
  std::vector<CountSweep> sweeps;
  const auto sweep_of = [&](const std::string& driver, const std::string& device,
                            const Axes& axes) -> CountSweep& {
    const auto [found, is_new] =
        numbers.try_emplace({driver, device, work_of(axes), sharing_mode_of(axes)}, sweeps.size());
    if (is_new) sweeps.emplace_back();
    return sweeps[found->second];
  };
  for (const Cell& cell : run.manifest.cells) {
    if (const Axes& axes = cell.what.axes; cell.what.scenario == sweep_scenario && !axes.contains("rate"))
      sweep_of(cell.driver, cell.devices.at(0), axes).cells.try_emplace(workers_in(axes), &cell);
  }
  for (const Trial& trial : run.trials) {
    if (trial.scenario == sweep_scenario) sweep_of(trial.driver.name, trial.device.id, trial.axes).add(trial);
  }
  std::erase_if(sweeps, [](const CountSweep& sweep) { return sweep.cells.empty(); });
  return sweeps;
}

// The sweeps advance together, and get at most 60% of the budget, so that time is left to confirm an answer.
const Cell* next_to_sweep(const std::vector<CountSweep>& sweeps, std::optional<double> p99_ms,
                          const SearchTime& time) {
  const Cell* next = nullptr;
  for (const CountSweep& sweep : sweeps) {
    const Cell* cell = sweep.next_cell(p99_ms);
    if (cell == nullptr || (next != nullptr && workers_in(next->what.axes) <= workers_in(cell->what.axes)))
      continue;
    const Seconds window(number_at(cell->what.axes, "seconds"));
    const auto costs = sweep.costs();
    const Seconds spare = costs.empty() ? time.left + time.overtime : time.left - (0.4 * time.budget);
    if (window + Seconds(costs.empty() ? 0 : 2 * costs.rbegin()->second.overhead) <= spare) next = cell;
  }
  return next;
}

class SetupSearch {
 public:
  SetupSearch(const CountSweep& sweep, const Setup& setup, const Evidence& evidence,
              const SizingRequest& request, std::optional<int> trials, LatencyGuess& guess)
      : sweep_(&sweep),
        setup_(&setup),
        loads_(evidence, request, sweep.costs(), trials, guess),
        price_(price_of(setup, request.prices)) {}

  [[nodiscard]] bool is_confirmed() const { return std::isfinite(loads_.confirmed_devices()); }

  [[nodiscard]] bool has_firm_answer() const { return loads_.has_firm_answer(); }

  // As options are ranked, by what they may need at best.
  [[nodiscard]] std::tuple<bool, bool, double, double> rank() const {
    const double least = loads_.least_devices();
    return {!std::isfinite(least), setup_->emulated,
            price_ && std::isfinite(least) ? *price_ * least : HUGE_VAL, least};
  }

  [[nodiscard]] std::optional<NextTrial> next(double horizon_s, double most_s) const {
    const auto choice = loads_.next(horizon_s, most_s);
    if (!choice) return std::nullopt;
    NextTrial trial{
        *sweep_->cells.at(choice->processes),
        fmt::format("Trying {}, with {} on each: {}",
                    counted(static_cast<std::size_t>(choice->devices), "device"),
                    counted_workers(static_cast<std::size_t>(choice->processes), setup_->sharing_mode),
                    setup_->title())};
    if (is_confirmed()) trial.aim += fmt::format(" ({} confirmed so far)", loads_.confirmed_devices());
    if (choice->rate > 0) {
      trial.cell.what.axes["rate"] = number_value(choice->rate);
      trial.cell.what.axes["seconds"] = number_value(choice->seconds);
    }
    return trial;
  }

 private:
  const CountSweep* sweep_;
  const Setup* setup_;
  LoadSearch loads_;
  std::optional<double> price_;
};

}  // namespace

SearchTime search_time(std::optional<Seconds> budget) {
  const Seconds time = budget.value_or(Seconds(270));
  return {time, time, std::chrono::minutes(budget ? 0 : 30)};
}

Search::Search(SizingRequest request, std::optional<int> trials)
    : request_(std::move(request)), trials_(trials) {
  request_.prefers_confirmed = true;
}

std::optional<NextTrial> Search::next(const Run& run, const SearchTime& time) {
  const auto sweeps = sweeps_of(run);
  if (const Cell* cell = next_to_sweep(sweeps, request_.p99_ms, time))
    return NextTrial{*cell, "Sweeping the number of workers"};

  const SweepData data = collect_sweeps({&run, 1}, request_);
  std::list<SetupSearch> searches;
  for (const CountSweep& sweep : sweeps) {
    const auto found = std::ranges::find_if(
        data.setups, [&](const auto& entry) { return sweep.is_of(entry.first, entry.second); });
    if (found != data.setups.end())
      searches.emplace_back(sweep, found->first, found->second, request_, trials_,
                            guesses_[sweep.first().id]);
  }
  searches.sort([](const SetupSearch& one, const SetupSearch& other) { return one.rank() < other.rank(); });

  // Each setup first gets an answer, the most promising one with most of the time. The rest goes to improving
  // them.
  const double left = time.left.count();
  const auto open =
      static_cast<double>(std::ranges::count_if(searches, std::not_fn(&SetupSearch::has_firm_answer)));
  for (const SetupSearch& search : searches) {
    if (search.has_firm_answer()) continue;
    const double share = &search == &searches.front() ? 0.75 : 0.4 / open;
    if (auto trial = search.next(share * left, left)) return trial;
  }
  for (const SetupSearch& search : searches) {
    if (auto trial = search.next(0.8 * left, left)) return trial;
  }
  if (searches.empty() || searches.front().is_confirmed() || !request_.p99_ms) return std::nullopt;
  const double most = left + time.overtime.count();
  for (Seconds horizon = time.budget / 2; horizon > Seconds{} && horizon.count() < most; horizon *= 2) {
    if (auto trial = searches.front().next(horizon.count(), most)) return trial;
  }
  return std::nullopt;
}

std::vector<std::string> unswept_in(const Run& run, std::optional<double> p99_ms) {
  std::vector<std::string> sentences;
  for (const CountSweep& sweep : sweeps_of(run)) {
    const auto title = [](const Cell& cell) {
      return fmt::format("{} under {}", title_of(cell.what, cell.devices), cell.driver);
    };
    if (const Cell* cell = sweep.next_cell(p99_ms)) {
      sentences.push_back(fmt::format("The budget ran out before {} was tried.", title(*cell)));
    } else if (const Trial* trial = sweep.without_result; trial != nullptr && trial->failure) {
      sentences.push_back(fmt::format("Not measured: {} under {}, since {}.",
                                      case_title(trial->scenario, trial->axes), trial->driver.name,
                                      trial->failure->message));
    }
  }
  return sentences;
}

}  // namespace clrig::sizing
