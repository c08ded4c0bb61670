#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "harness/analysis/statistics.hpp"
#include "harness/fleet/census.hpp"
#include "harness/fleet/standing.hpp"
#include "harness/support/text.hpp"

namespace clrig::fleet {
namespace {

// Between half the speed and what the noise of a busy host does.
constexpr double gross_ratio = 1.55;

// One metric of one case, on the units that measured it alike.
struct Series {
  const Trial* example = nullptr;
  Metric metric;
  std::vector<std::size_t> units;
  std::vector<Sample> samples;
  Standing standing;

  [[nodiscard]] double sign() const { return metric.better == Better::higher ? 1 : -1; }
};

// One metric of a cohort, in all its cases.
struct Contest {
  const Cohort* cohort = nullptr;
  std::string metric;
  std::vector<Series> cases;
};

// How far a device got towards being judged. Each has a reason, but the last.
enum class Progress : std::uint8_t { no_pass, no_peers, few_trials, noisy, judged };
constexpr std::array reasons{
    "no trial passed there, so there is no speed to judge",
    "fewer than two other devices of the model ran the same case under the same driver. Cases that are "
    "spread "
    "over nodes have no peers; `clrig run --on slurm --each-node` gives them",
    "too few trials passed; it takes 3 on each device, and more for times",
    "trials or devices scatter so much that half the speed would not show; run more or longer trials"};

using Progresses = std::map<Place, Progress>;

void advance(Progresses& progresses, const Unit& unit, Progress progress) {
  Progress& so_far = progresses[unit.place];
  so_far = std::max(so_far, progress);
}

// A microbenchmark fits its buffers to the device, and figures from two versions of a workload do not
// compare.
std::vector<Series> series_in(const Heat& heat, const Metric& metric) {
  std::map<std::pair<int, double>, Series> by_work;
  for (const auto& [unit, cell] : heat.entrants) {
    for (const Trial* trial : cell.trials) {
      const auto value = trial->metrics.find(metric.name);
      if (trial->outcome != Outcome::pass || value == trial->metrics.end() || value->second <= 0) continue;
      const auto buffer = trial->metrics.find("buffer_mib");
      Series& series =
          by_work[{trial->workload_version.value_or(0), buffer == trial->metrics.end() ? 0 : buffer->second}];
      if (series.example == nullptr) series = {trial, metric};
      if (series.units.empty() || series.units.back() != unit) {
        series.units.push_back(unit);
        series.samples.emplace_back();
      }
      Sample& sample = series.samples.back();
      sample.scores.push_back(series.sign() * std::log(value->second));
      if (series.sign() > 0 && std::ranges::count(trial->lower_bounds, metric.name) > 0)
        sample.bounded = true;
    }
  }
  std::vector<Series> all;
  all.reserve(by_work.size());
  for (auto& entry : by_work) all.push_back(std::move(entry.second));
  return all;
}

// Cases such as `service` have nothing but their outcome.
void advance_without_figures(const Cohort& cohort, Progresses& progresses) {
  for (const Heat& heat : cohort.heats) {
    for (const auto& [unit, cell] : heat.entrants) {
      if (cell.count(Outcome::pass) > 0)
        advance(progresses, cohort.units[unit],
                heat.entrants.size() < least_devices ? Progress::no_peers : Progress::judged);
    }
  }
}

void add_contests(const Cohort& cohort, std::vector<Contest>& contests, Progresses& progresses) {
  for (const Unit& unit : cohort.units) advance(progresses, unit, Progress::no_pass);
  std::map<std::string, std::vector<Series>> by_metric;
  bool has_figures = false;
  for (const Heat& heat : cohort.heats) {
    for (const Metric& metric : heat.run->judged_metrics(heat.example().axes)) {
      if (metric.better == Better::neither) continue;
      for (Series& series : series_in(heat, metric)) {
        has_figures = true;
        for (const std::size_t unit : series.units)
          advance(progresses, cohort.units[unit], Progress::no_peers);
        if (series.units.size() >= least_devices) by_metric[metric.name].push_back(std::move(series));
      }
    }
  }
  if (!has_figures) advance_without_figures(cohort, progresses);
  for (auto& [metric, cases] : by_metric) contests.push_back({&cohort, metric, std::move(cases)});
}

// These are the worst of many steps, or one wait. A busy host alone can multiply them.
bool is_erratic(const std::string& metric) {
  return metric.starts_with("latency_") || metric == "recovery_s";
}

// What a contest shows of one unit.
struct Showing {
  // Its scores in all cases, each less the peers' in that case.
  Sample pooled;
  std::vector<std::pair<const Series*, Position>> cases;
  Position overall;
};

Finding speed_finding_of(const Contest& contest, Showing showing, std::size_t peers, double margin) {
  const std::size_t ran = showing.cases.size();
  std::erase_if(showing.cases, [&](const auto& one) {
    return one.second.rank != Rank::behind &&
           (showing.overall.rank != Rank::behind || one.second.gap <= margin);
  });
  std::ranges::stable_sort(showing.cases, std::greater{}, [](const auto& one) { return one.second.gap; });
  Finding finding{.kind = Kind::slower, .peers = peers, .metric = contest.metric};
  std::vector<double> gaps;
  for (const auto& [series, position] : showing.cases) {
    const double centre = series->standing.centre;
    finding.cases.push_back({series->example->scenario, series->example->axes,
                             std::exp(series->sign() * (centre - position.gap)),
                             std::exp(series->sign() * centre), series->metric.unit});
    gaps.push_back(position.gap);
  }
  if (showing.overall.rank != Rank::behind) finding.peers = showing.cases[0].first->standing.peers;
  const double speed = std::exp(-(gaps.empty() ? showing.overall.gap : median(gaps)));
  finding.speed = speed;
  const bool is_time = (gaps.empty() ? contest.cases.data() : showing.cases[0].first)->sign() < 0;
  finding.text = fmt::format("{} under {} is {:.0f}% {} than on {}", contest.metric, contest.cohort->driver,
                             100 * (is_time ? (1 / speed) - 1 : 1 - speed), is_time ? "higher" : "lower",
                             counted(finding.peers, "peer"));
  if (gaps.empty()) return finding;
  const CaseFigure& worst = finding.cases[0];
  if (ran > 1) finding.text += fmt::format(", in {} of {} cases", gaps.size(), ran);
  finding.text += fmt::format("{} {} against {}{}{} in {}", gaps.size() > 1 ? "; at worst" : ":",
                              figure(worst.value), figure(worst.peer_value), worst.unit.empty() ? "" : " ",
                              worst.unit, case_title(worst.scenario, worst.axes));
  return finding;
}

Progress progress_of(const Position& position, const Standing& standing) {
  if (position.rank == Rank::untested || !standing.reach) return Progress::few_trials;
  return *standing.reach < std::numbers::ln2 ? Progress::judged : Progress::noisy;
}

// The chance of a false alarm for one device: over all its cases, and in one of several.
struct Levels {
  double overall;
  double single;
};

Levels levels_for(const std::vector<Contest>& contests, double error_rate) {
  double overall = 0;
  double single = 0;
  for (const Contest& contest : contests) {
    overall += static_cast<double>(contest.cohort->units.size());
    if (contest.cases.size() == 1) continue;
    for (const Series& series : contest.cases) single += static_cast<double>(series.units.size());
  }
  const double share = single > 0 ? error_rate / 2 : error_rate;
  return {share / std::max(overall, 1.0), share / std::max(single, 1.0)};
}

std::map<std::size_t, Showing> judge_cases(Contest& contest, const Bar& bar, Progresses& progresses) {
  std::map<std::size_t, Showing> showings;
  for (Series& series : contest.cases) {
    series.standing = standing_of(series.samples, bar);
    for (std::size_t i = 0; i < series.units.size(); ++i) {
      const Position& position = series.standing.positions[i];
      Showing& showing = showings[series.units[i]];
      showing.cases.emplace_back(&series, position);
      for (const double score : series.samples[i].scores)
        showing.pooled.scores.push_back(score - series.standing.centre);
      showing.pooled.bounded = showing.pooled.bounded || series.samples[i].bounded;
      advance(progresses, contest.cohort->units[series.units[i]], progress_of(position, series.standing));
    }
  }
  return showings;
}

void point_out_fast(const Group& group, double reach, Notebook& notebook) {
  std::vector<std::string> fast;
  for (const Member& member : group.members) {
    if (std::log(member.speed) > std::max(reach, std::log(gross_ratio)))
      fast.push_back(member.host + ' ' + member.device);
  }
  if (fast.empty()) return;
  notebook.notes.push_back(
      fmt::format("Far ahead of the other {} devices by {} under {}, so the rest may all be held back: {}.",
                  group.model, group.metric, group.driver, some_of(fast)));
}

void judge(Contest& contest, const Levels& levels, Progresses& progresses, Notebook& notebook) {
  const Cohort& cohort = *contest.cohort;
  Bar bar{levels.overall, -std::log(1 - (notebook.options->margin_percent / 100))};
  if (!is_erratic(contest.metric)) bar.gross = std::log(gross_ratio);
  Bar single = bar;
  if (contest.cases.size() > 1) {
    single.level = levels.single;
    // Each further case is one more chance for noise.
    if (bar.gross) single.gross = 2 * *bar.gross;
  }
  auto showings = judge_cases(contest, single, progresses);

  std::vector<Sample> pooled;
  pooled.reserve(showings.size());
  for (auto& [unit, showing] : showings) pooled.push_back(std::move(showing.pooled));
  const Standing standing = standing_of(pooled, bar);
  Group group{cohort.model, cohort.driver, contest.metric, contest.cases.size(), 100 * standing.spread};
  if (standing.reach) group.named_below = std::exp(-*standing.reach);
  for (auto& [number, showing] : showings) {
    const Unit& unit = cohort.units[number];
    const std::size_t index = group.members.size();
    showing.overall = standing.positions[index];
    advance(progresses, unit, progress_of(showing.overall, standing));
    const auto has = [&showing = showing](Rank rank) {
      return showing.overall.rank == rank ||
             std::ranges::any_of(showing.cases, [&](const auto& one) { return one.second.rank == rank; });
    };
    const bool named = has(Rank::behind);
    group.members.push_back({unit.place.first, unit.place.second, std::exp(-showing.overall.gap), named});
    group.emulated = group.emulated || unit.emulated;
    const bool looks_gross =
        bar.gross && !pooled[index].bounded && showing.overall.gap > std::max(*bar.gross, bar.margin);
    if (named) {
      notebook.name(cohort, unit, speed_finding_of(contest, showing, standing.peers, bar.margin));
    } else if (has(Rank::suspect) || looks_gross) {
      notebook.doubts.try_emplace(
          unit.place,
          fmt::format("{} under {} looks worse than on the peers, but it takes more trials to be sure",
                      contest.metric, cohort.driver));
    }
  }
  if (bar.gross && standing.reach) point_out_fast(group, *standing.reach, notebook);
  notebook.groups.push_back(std::move(group));
}

// A rate of nothing has no logarithm, and its device must not be cleared by its other metrics.
void doubt_missing_rates(const Cohort& cohort, const Heat& heat, Notebook& notebook) {
  for (const Metric& metric : heat.run->judged_metrics(heat.example().axes)) {
    if (metric.better != Better::higher) continue;
    std::vector<std::size_t> lacking;
    bool others_have_it = false;
    for (const auto& [unit, cell] : heat.entrants) {
      const auto positive = static_cast<std::size_t>(
          std::ranges::count_if(cell.values(metric.name), [](double value) { return value > 0; }));
      if (2 * positive < cell.count(Outcome::pass)) {
        lacking.push_back(unit);
      } else if (positive > 0) {
        others_have_it = true;
      }
    }
    if (!others_have_it) continue;
    for (const std::size_t unit : lacking) {
      notebook.doubts.try_emplace(
          cohort.units[unit].place,
          fmt::format("{} under {} is zero or missing in most trials that passed, unlike on the peers",
                      metric.name, cohort.driver));
    }
  }
}

// Its devices may be cleared by their other cases.
void note_lonely_cases(const Cohort& cohort, Notebook& notebook) {
  const auto lonely = static_cast<std::size_t>(std::ranges::count_if(
      cohort.heats, [](const Heat& heat) { return heat.entrants.size() < least_devices; }));
  if (lonely == 0 || cohort.units.size() < least_devices) return;
  notebook.notes.push_back(
      fmt::format("Speed was not judged in {} of {} under {} on {}: under {} devices ran each.", lonely,
                  counted(cohort.heats.size(), "case"), cohort.driver, cohort.model, least_devices));
}

}  // namespace

void examine_speed(const Census& census, Notebook& notebook) {
  std::vector<Contest> contests;
  Progresses progresses;
  for (const Cohort& cohort : census.cohorts) {
    add_contests(cohort, contests, progresses);
    note_lonely_cases(cohort, notebook);
    for (const Heat& heat : cohort.heats) doubt_missing_rates(cohort, heat, notebook);
  }
  const Levels levels = levels_for(contests, share_of_speed * notebook.options->false_alarm_percent / 100);
  for (Contest& contest : contests) judge(contest, levels, progresses, notebook);
  for (const auto& [place, progress] : progresses) {
    if (progress != Progress::judged)
      notebook.doubts.try_emplace(place, reasons.at(static_cast<std::size_t>(progress)));
  }
}

}  // namespace clrig::fleet
