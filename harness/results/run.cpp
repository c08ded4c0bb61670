#include "harness/results/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/support/text.hpp"

namespace clrig {

std::string rate_key(const Axes& axes) {
  const auto command = axes.find(command_axis);
  return command == axes.end() ? work_in(axes) : "command " + to_text(command->second);
}

std::size_t Run::planned() const {
  std::size_t total = 0;
  for (const Cell& cell : manifest.cells) total += static_cast<std::size_t>(planned(cell));
  return total;
}

std::size_t Run::recorded() const {
  return cell_trials().size();
}

bool Run::holds(const Trial& trial) const {
  return !trials.empty() && !std::less{}(&trial, &trials.front()) && !std::less{}(&trials.back(), &trial);
}

bool Run::has_several_hosts() const {
  return std::ranges::any_of(trials, [&](const Trial& trial) { return trial.host != trials.front().host; });
}

bool Run::has_cells(const std::string& driver) const {
  return std::ranges::count(manifest.cells, driver, &Cell::driver) > 0;
}

std::optional<std::string> Run::idle_driver() const {
  for (const auto& driver : manifest.plan.drivers) {
    if (manifest.plan.drivers_named && !has_cells(driver)) return driver;
  }
  return std::nullopt;
}

std::optional<std::string> Run::shortfall() const {
  const auto count = [&](Outcome outcome) {
    return static_cast<std::size_t>(std::ranges::count(trials, outcome, &Trial::outcome));
  };
  if (const auto errors = count(Outcome::harness_error); errors > 0)
    return counted(errors, "trial") + " ended in a harness-error";
  if (const auto& left = manifest.outstanding; !left.empty())
    return left.size() == 1 ? left[0] : fmt::format("{}, and {} more", left[0], left.size() - 1);
  if (recorded() < planned())
    return fmt::format("only {} of {} were run", recorded(), counted(planned(), "trial"));
  // cmake/package/test-step knows these words.
  if (count(Outcome::unsupported) == trials.size()) return "nothing could run";
  if (const auto idle = idle_driver()) return "nothing could run on driver " + *idle;
  return std::nullopt;
}

std::vector<const Trial*> Run::cell_trials() const {
  std::vector<const Trial*> some;
  for (const auto& trial : trials) {
    if (trial.scenario != discovery_scenario) some.push_back(&trial);
  }
  return some;
}

std::vector<const Trial*> Run::records() const {
  std::vector<const Trial*> all;
  all.reserve(trials.size());
  for (const auto& trial : trials) all.push_back(&trial);
  for (const auto& sitting : manifest.sittings) {
    for (const auto& incident : sitting.incidents) all.push_back(&incident);
  }
  return all;
}

std::optional<Command> Run::command(const Axes& axes) const {
  if (!axes.contains(command_axis)) return std::nullopt;
  for (const Case& what : manifest.plan.cases) {
    if (rate_key(what.axes) == rate_key(axes)) return what.command;
  }
  return std::nullopt;
}

const Metric* Run::metric(std::string_view name) const {
  const auto found = std::ranges::find(manifest.metrics, name, &Metric::name);
  return found == manifest.metrics.end() ? nullptr : &*found;
}

const Metric* Run::rate_metric(const Axes& axes) const {
  const auto name = manifest.rate_metrics.find(rate_key(axes));
  return name == manifest.rate_metrics.end() ? nullptr : metric(name->second);
}

std::vector<Metric> Run::judged_metrics(const Axes& axes) const {
  std::vector<Metric> judged;
  std::ranges::copy_if(manifest.metrics, std::back_inserter(judged), &Metric::judged);
  const Metric* rate = rate_metric(axes);
  // In a paced cell, throughput is only the rate that was asked for.
  if ((rate != nullptr && rate->judged) || axes.contains("rate"))
    std::erase_if(judged, [](const Metric& metric) { return metric.name == "throughput"; });
  for (Metric& metric : judged) {
    if (metric.better != Better::neither || rate == nullptr) continue;
    metric.better = rate->better;
    metric.unit = rate->unit;
  }
  return judged;
}

}  // namespace clrig
