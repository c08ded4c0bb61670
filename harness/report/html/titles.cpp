#include "harness/report/html/titles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "harness/model/trial.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/words.hpp"

namespace clrig::report {

void Titles::add(const std::string& scenario, const Axes& axes) {
  const std::string work = work_in(axes);
  for (const auto& [axis, value] : axes) {
    const bool is_work = contains(work_axes, axis);
    auto& seen = values_[{scenario, is_work ? "" : work, axis}];
    if (seen.size() < 2) seen.insert(value);
  }
}

bool Titles::belongs_in_title(const std::string& scenario, const Axes& axes, const std::string& axis) const {
  const bool is_work = contains(work_axes, axis);
  if (axis == "workload" && axes.contains(command_axis)) return false;
  const Scenario& known = scenario_or_blank(scenario);
  if (axis == command_axis || contains(known.report.title_axes, axis)) return true;
  const auto seen = values_.find({scenario, is_work ? "" : work_in(axes), axis});
  if (seen != values_.end() && seen->second.size() > 1) return true;
  if (contains(known.report.length_axes, axis)) return false;
  const auto declared = std::ranges::find(known.axes, axis, &Axis::name);
  return declared != known.axes.end() && declared->standard != axes.at(axis);
}

std::string Titles::settings(const std::string& scenario, const Axes& axes, const Axes& omitted) const {
  std::vector<std::string> words;
  for (const auto& [axis, value] : axes) {
    if (omitted.contains(axis) || !belongs_in_title(scenario, axes, axis)) continue;
    const bool leads = axis == command_axis || contains(work_axes, axis);
    words.insert(leads ? words.begin() : words.end(), leads ? to_text(value) : axis + '=' + to_text(value));
  }
  return join(words);
}

std::string Titles::of(const std::string& scenario, const Axes& axes) const {
  if (scenario == discovery_scenario) return "listing devices";
  const std::string settings_text = settings(scenario, axes);
  return settings_text.empty() ? scenario : fmt::format("{} ({})", scenario, settings_text);
}

std::string metric_title(const std::string& metric) {
  if (metric.starts_with("figure_")) return "the program's own figure";
  for (const Scenario& scenario : registered_scenarios()) {
    if (scenario.report.metric_titles.contains(metric)) return scenario.report.metric_titles.at(metric);
  }
  return metric;
}

std::string in_prose(const std::vector<std::string>& items, std::size_t most) {
  if (items.size() < 2) return join(items);
  const bool cut = items.size() > most;
  const auto head = std::span(items).first(cut ? most - 1 : items.size() - 1);
  return join({head.begin(), head.end()}) + " and " +
         (cut ? grouped(items.size() - head.size()) + " more" : items.back());
}

std::vector<std::string> in_order(const std::set<std::string>& names) {
  std::vector<std::string> ordered(names.begin(), names.end());
  std::ranges::sort(ordered, [](const auto& one, const auto& other) {
    return ::strverscmp(one.c_str(), other.c_str()) < 0;
  });
  return ordered;
}

std::string grouped(std::size_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", grouped(count / 1000), count % 1000);
}

std::string many(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string amount_text(double value) {
  if (std::isnan(value) || value < 1e-5 || value >= 1e12) return fmt::format("{:.3g}", value);
  if (value >= 100 || value == std::floor(value))
    return grouped(static_cast<std::size_t>(std::nearbyint(value)));
  return fmt::format("{:.{}f}", value, 2 - static_cast<int>(std::floor(std::log10(value))));
}

}  // namespace clrig::report
