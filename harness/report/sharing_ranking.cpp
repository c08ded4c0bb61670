#include "harness/report/sharing_ranking.hpp"

#include <fmt/format.h>

#include "harness/stats/statistics.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// A smaller gain is not worth more workers, nor losing the isolation of processes.
constexpr double least_gain = 1.05;

// The trials of one way of sharing, by number of workers.
using CellsByCount = std::map<int, CellTrials>;

struct Way {
  SharingRow row;
  std::vector<double> rates;
};

struct MeasuredWays {
  // The fastest first.
  std::vector<Way> ways;
  // The best rate of one worker alone.
  double alone = 0;
  Words failures;
};

Way way_of(SharingMode mode, int workers, const CellTrials& cell, const std::string& rate) {
  const auto typical = [&](const char* metric, int times) {
    const auto values = cell.values(metric);
    return values.empty() ? std::nullopt : std::optional(times * median(values));
  };
  const int in_process = ((workers - 1) / static_cast<int>(cell.first().devices.size())) + 1;
  return {{mode, workers, median(cell.values(rate)), typical("latency_p99_ms", 1),
           typical("host_memory_mib", workers), typical("device_memory_mib", workers),
           typical("joules_per_step", 1), mode == SharingMode::processes ? 1 : in_process},
          cell.values(rate)};
}

// No count is recommended at or above one that failed, and none at all after a wrong result.
MeasuredWays measure_modes(const std::map<SharingMode, CellsByCount>& modes, const std::string& rate) {
  MeasuredWays measured;
  for (const auto& [mode, sweep] : modes) {
    std::optional<Way> best;
    for (const auto& [workers, cell] : sweep) {
      if (cell.failures() > 0) {
        measured.failures.push_back(
            fmt::format(" With {}, trials failed.", workers_text(static_cast<std::size_t>(workers), mode)));
        break;
      }
      if (cell.values(rate).empty()) continue;
      const Way way = way_of(mode, workers, cell, rate);
      if (workers == 1) measured.alone = std::max(measured.alone, way.row.rate);
      if (workers > 1 && (!best || way.row.rate > least_gain * best->row.rate)) best = way;
    }
    const auto is_wrong = [](const auto& entry) { return entry.second.count(Outcome::wrong_result) > 0; };
    if (best && std::ranges::none_of(sweep, is_wrong)) measured.ways.push_back(*best);
  }
  std::ranges::stable_sort(measured.ways, std::greater{}, [](const Way& way) { return way.row.rate; });
  return measured;
}

bool is_clearly_faster(const Way& one, const Way& other) {
  return one.row.rate > least_gain * other.row.rate &&
         std::ranges::min(one.rates) > std::ranges::max(other.rates);
}

std::string advice_for(const MeasuredWays& measured, const std::string& unit) {
  const auto& ways = measured.ways;
  const auto text_of = [](const Way& way) {
    return workers_text(static_cast<std::size_t>(way.row.workers), way.row.mode);
  };
  const Way& fastest = ways.front();
  const auto processes =
      std::ranges::find(ways, SharingMode::processes, [](const Way& way) { return way.row.mode; });
  const Way& chosen =
      processes == ways.end() || is_clearly_faster(fastest, *processes) ? fastest : *processes;

  std::string advice = fmt::format("To share the device, run {}", text_of(chosen));
  // Processes are the way to beat. If they were chosen, or not measured, it is the fastest of the others.
  const auto is_other = [&](const Way& way) { return &way != &chosen; };
  const auto rival =
      processes != ways.end() && is_other(*processes) ? processes : std::ranges::find_if(ways, is_other);
  if (rival != ways.end()) {
    advice += is_clearly_faster(chosen, *rival)
                  ? fmt::format(": they do {:.1f} times the work of {}", chosen.row.rate / rival->row.rate,
                                text_of(*rival))
                  : fmt::format(": {} are not clearly faster", text_of(*rival));
  }
  advice += '.' + crash_warning(chosen.row.lost_in_a_crash, chosen.row.mode);
  if (measured.alone > chosen.row.rate)
    advice +=
        fmt::format(" One worker alone does {} {}, so share only if you must.", figure(measured.alone), unit);
  return advice + join(measured.failures, "");
}

}  // namespace

std::vector<SharingRanking> rank_sharing(const Run& run) {
  std::map<std::tuple<std::string, std::string, bool, std::string, Axes>, std::map<SharingMode, CellsByCount>>
      groups;
  if (std::ranges::none_of(run.trials,
                           [](const Trial& trial) { return trial.axes.contains(sharing_mode_axis); }))
    return {};
  for (const CellTrials& cell : group_by_cell(run.cell_trials())) {
    const Trial& first = cell.first();
    // A paced cell's throughput is only the rate that was asked for.
    if (!scenario_or_blank(first.scenario).report.is_scaling_sweep || first.axes.contains("rate")) continue;
    Axes work = first.axes;
    work.erase(sharing_mode_axis);
    const auto workers = static_cast<int>(std::get<std::int64_t>(work.extract("processes").mapped()));
    auto& modes = groups[{first.driver.name, first.driver.version, first.emulated, cell.models(), work}];
    append_all(modes[sharing_mode_of(first.axes)][workers].trials, cell.trials);
  }
  std::vector<SharingRanking> rankings;
  for (const auto& [key, modes] : groups) {
    const auto& [driver, version, emulated, models, work] = key;
    const Metric* rate = run.rate_metric(work);
    if (rate == nullptr) continue;
    const MeasuredWays measured = measure_modes(modes, rate->name);
    if (measured.ways.size() + measured.failures.size() < 2 || measured.ways.empty()) continue;
    rankings.push_back({fmt::format("{} on {} under {} {}", to_text(work), models, driver, version),
                        rate->unit, emulated, map_to_vector(measured.ways, &Way::row),
                        advice_for(measured, rate->unit)});
  }
  return rankings;
}

}  // namespace clrig
