#include "harness/report/html/curves.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/sizing/evidence.hpp"
#include "harness/protocol/sharing_mode.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::report {
namespace {

using Curve = std::vector<const ShownCell*>;

std::vector<double> observations_of(const CellTrials& cell, const std::string& metric) {
  std::map<std::string_view, CellTrials> by_host;
  for (const Trial* trial : cell.trials) by_host[trial->host].trials.push_back(trial);
  if (by_host.size() == 1) return cell.values(metric);
  std::vector<double> medians;
  for (const auto& entry : by_host) {
    if (const auto values = entry.second.values(metric); !values.empty()) medians.push_back(median(values));
  }
  return medians;
}

// Whether that cell is still the best wherever in their intervals the medians lie. `passing` is sorted by
// process count.
bool is_clear(const Curve& passing, std::size_t best, const std::string& metric, double share) {
  const auto own = interval_of_median(passing[best]->cell, metric);
  for (std::size_t i = 0; i < passing.size(); ++i) {
    const auto other = interval_of_median(passing[i]->cell, metric);
    if (!own || !other) return false;
    if (i < best && other->high >= share * own->low) return false;
    if (i > best && own->low < share * other->high) return false;
  }
  return true;
}

void mark_best(const Curve& curve, const ReportInput& input, std::map<const ShownCell*, CurveMarks>& marks) {
  const ShownCell& first = *curve[0];
  const Axes& axes = first.cell.first().axes;
  // A paced cell's throughput is only the rate that was asked for.
  if (axes.contains("rate")) return;
  const Metric* rate = input.request.runs[first.run].rate_metric(axes);
  const std::string metric = rate != nullptr && rate->judged ? rate->name : "throughput";

  const auto was_tried = [](const ShownCell* shown) { return shown->cell.passed_or_failed() > 0; };
  const auto median_at = [&](const ShownCell* shown) { return median(shown->cell.values(metric)); };
  Curve passing = curve;
  std::erase_if(passing, [&](const ShownCell* shown) {
    return shown->cell.failures() > 0 || shown->cell.values(metric).empty();
  });
  std::ranges::stable_sort(passing, {},
                           [](const ShownCell* shown) { return shown->cell.first().axes.at("processes"); });
  const double highest = passing.empty() ? 0 : median_at(std::ranges::max(passing, {}, median_at));
  if (std::ranges::count_if(curve, was_tried) < 2 || highest <= 0) return;
  const double share = 1 - (input.request.options.margin_percent / 100);
  std::size_t best = 0;
  while (median_at(passing[best]) < share * highest) ++best;
  marks[passing[best]] = {metric, is_clear(passing, best, metric, share)};
}

// Chooses a curve's ceiling. Prefers one measured with the same workload, then one of the same device, and
// then the lowest.
const ShownCell* ceiling_for(const Trial& trial, const std::multimap<double, const ShownCell*>& ceilings) {
  const Axes job = sizing::job_of(trial.axes);
  const ShownCell* nearest = nullptr;
  int best_fit = -1;
  for (const auto& [most, ceiling] : ceilings) {
    const Trial& own = ceiling->cell.first();
    const int fit = (sizing::job_of(own.axes) == job ? 2 : 0) +
                    (own.host == trial.host && own.device == trial.device ? 1 : 0);
    if (fit > best_fit) std::tie(best_fit, nearest) = std::pair(fit, ceiling);
  }
  return nearest;
}

}  // namespace

std::optional<Interval> interval_of_median(const CellTrials& cell, const std::string& metric) {
  auto values = observations_of(cell, metric);
  const std::size_t count = values.size();
  // The chance that the median lies below all but `outside` of the values.
  const auto misses = [&](std::size_t outside) { return p_of_at_least({count - outside, count}, 0.5); };
  const double allowed = (1 - interval_confidence) / 2;
  if (count == 0 || misses(0) > allowed) return std::nullopt;
  // Two standard deviations from the middle is always far enough.
  const auto size = static_cast<double>(count);
  auto outside = static_cast<std::size_t>(std::max(0.0, (size / 2) - std::sqrt(size) - 1));
  while (misses(outside + 1) <= allowed) ++outside;
  std::ranges::sort(values);
  return Interval{values[outside], values[count - 1 - outside]};
}

std::map<const ShownCell*, CurveMarks> curve_marks(const ReportInput& input) {
  using Owner = std::tuple<std::string_view, std::string_view, bool, SharingMode>;
  const auto owner_of = [](const ShownCell& shown) {
    return Owner(shown.series, shown.cell.first().device.model, shown.cell.first().emulated,
                 sharing_mode_of(shown.cell.first().axes));
  };
  std::map<std::tuple<Owner, std::size_t, std::string, std::string, std::string, Axes>, Curve> curves;
  std::map<Owner, std::multimap<double, const ShownCell*>> ceilings;
  for (const ShownCell& shown : input.cells) {
    const Trial& trial = shown.cell.first();
    const ReportLayout& layout = scenario_or_blank(trial.scenario).report;
    if (const auto values = shown.cell.values(layout.ceiling_metric); !values.empty())
      ceilings[owner_of(shown)].emplace(median(values), &shown);
    Axes others = trial.axes;
    if (!layout.is_scaling_sweep || others.erase("processes") == 0) continue;
    const Labels& labels = input.labels[shown.run];
    curves[{owner_of(shown), shown.run, labels.host(trial), labels.device(trial).id, trial.scenario, others}]
        .push_back(&shown);
  }

  std::map<const ShownCell*, CurveMarks> marks;
  for (const auto& [key, curve] : curves) {
    mark_best(curve, input, marks);
    // A ceiling is one device's, and says nothing of a count that is spread over several.
    const bool spread = std::ranges::any_of(
        curve, [](const ShownCell* shown) { return shown->cell.first().devices.size() > 1; });
    const auto found = ceilings.find(std::get<0>(key));
    if (spread || found == ceilings.end()) continue;
    const ShownCell* ceiling = ceiling_for(curve[0]->cell.first(), found->second);
    for (const ShownCell* shown : curve) marks[shown].ceiling = ceiling;
  }
  return marks;
}

}  // namespace clrig::report
