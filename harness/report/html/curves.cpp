#include "harness/report/html/curves.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/sizing/evidence.hpp"

namespace clrig::report {
namespace {

using Curve = std::vector<std::size_t>;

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
bool is_clear(const std::vector<const CellTrials*>& passing, std::size_t best, const std::string& metric,
              double share) {
  const auto own = interval_of_median(*passing[best], metric);
  for (std::size_t i = 0; i < passing.size(); ++i) {
    const auto other = interval_of_median(*passing[i], metric);
    if (!own || !other) return false;
    if (i < best && other->high >= share * own->low) return false;
    if (i > best && own->low < share * other->high) return false;
  }
  return true;
}

void mark_best(const Curve& curve, const ReportInput& input, std::vector<CurveMarks>& marks) {
  const ShownCell& first = input.cells[curve[0]];
  const Axes& axes = first.cell.first().axes;
  // A paced cell's throughput is only the rate that was asked for.
  if (axes.contains("rate")) return;
  const Metric* rate = input.request.runs[first.run].rate_metric(axes);
  const std::string metric = rate != nullptr && rate->judged ? rate->name : "throughput";

  std::multimap<Value, std::pair<std::size_t, double>> passing;
  std::size_t tried = 0;
  double highest = 0;
  for (const std::size_t index : curve) {
    const CellTrials& cell = input.cells[index].cell;
    if (cell.passed_or_failed() > 0) ++tried;
    const auto values = cell.values(metric);
    if (values.empty() || cell.failures() > 0) continue;
    const double middle = median(values);
    passing.emplace(cell.first().axes.at("processes"), std::pair(index, middle));
    highest = std::max(highest, middle);
  }
  if (tried < 2 || highest <= 0) return;
  const double share = 1 - (input.request.options.margin_percent / 100);
  std::vector<const CellTrials*> cells;
  cells.reserve(passing.size());
  for (const auto& point : passing) cells.push_back(&input.cells[point.second.first].cell);
  const auto best = std::ranges::find_if(
      passing, [&](const auto& point) { return point.second.second >= share * highest; });
  CurveMarks& mark = marks[best->second.first];
  mark.best_by = metric;
  mark.best_is_clear =
      is_clear(cells, static_cast<std::size_t>(std::distance(passing.begin(), best)), metric, share);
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

std::vector<CurveMarks> curve_marks(const ReportInput& input) {
  using Owner = std::tuple<std::string_view, std::string_view, bool>;
  const auto owner_of = [](const ShownCell& shown) {
    return Owner(shown.series, shown.cell.first().device.model, shown.cell.first().emulated);
  };
  std::map<std::tuple<Owner, std::size_t, std::string, std::string, std::string, Axes>, Curve> curves;
  std::map<Owner, std::multimap<double, const ShownCell*>> ceilings;
  for (std::size_t i = 0; i < input.cells.size(); ++i) {
    const ShownCell& shown = input.cells[i];
    const Trial& trial = shown.cell.first();
    const ReportLayout& layout = scenario_or_blank(trial.scenario).report;
    if (const auto values = shown.cell.values(layout.ceiling_metric); !values.empty())
      ceilings[owner_of(shown)].emplace(median(values), &shown);
    Axes others = trial.axes;
    if (!layout.is_scaling_sweep || others.erase("processes") == 0) continue;
    const Labels& labels = input.labels[shown.run];
    curves[{owner_of(shown), shown.run, labels.host(trial), labels.device(trial).id, trial.scenario, others}]
        .push_back(i);
  }

  std::vector<CurveMarks> marks(input.cells.size());
  for (const auto& [key, curve] : curves) {
    mark_best(curve, input, marks);
    // A ceiling is one device's, and says nothing of a count that is spread over several.
    const bool spread = std::ranges::any_of(
        curve, [&](std::size_t index) { return input.cells[index].cell.first().devices.size() > 1; });
    const auto found = ceilings.find(std::get<0>(key));
    if (spread || found == ceilings.end()) continue;
    const ShownCell* ceiling = ceiling_for(input.cells[curve[0]].cell.first(), found->second);
    for (const std::size_t index : curve) marks[index].ceiling = ceiling;
  }
  return marks;
}

}  // namespace clrig::report
