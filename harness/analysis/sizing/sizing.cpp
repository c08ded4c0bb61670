#include "harness/analysis/sizing/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/sizing/advice.hpp"
#include "harness/analysis/sizing/fit.hpp"
#include "harness/analysis/sizing/search.hpp"
#include "harness/analysis/sizing/sentences.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::sizing {
namespace {

// Chooses the process count that needs the fewest devices. Ties go to a confirmed one, then to
// fewer processes.
void add_setup(const Setup& setup, const SweepData& sweep_data, const SizingRequest& request,
               Sizing& sizing) {
  const Evidence& evidence = sweep_data.setups.at(setup);
  const auto fittings = fit_counts(evidence, request);
  if (fittings.empty()) return;
  const auto counts = map_to_vector(fittings, &Fitting::fit);
  const Fit best = std::ranges::min(counts, {}, [&](const Fit& fit) {
    return std::tuple(request.prefers_confirmed && fit.basis != FitBasis::confirmed,
                      fit.devices_serving.value_or(INT64_MAX), fit.basis != FitBasis::confirmed,
                      fit.processes);
  });
  if (!best.devices_serving) {
    sizing.rejected.push_back({setup, counts});
    return;
  }
  Option option{.setup = setup,
                .fit = best,
                .devices_needed = *best.devices_serving + request.spares,
                .counts = counts};
  const double least = std::ranges::min(counts, {}, &Fit::least_devices).least_devices;
  option.devices_range = {
      std::llround(std::min(least, static_cast<double>(*best.devices_serving))) + request.spares,
      option.devices_needed};
  for (const auto& [fit, corrections] : fittings) {
    if (best.basis == FitBasis::confirmed && request.prefers_confirmed && fit.processes != best.processes)
      continue;
    for (const auto& correction : corrections)
      option.warnings.push_back(fmt::format("At processes={}: {}", fit.processes, correction));
  }
  add_advice(evidence, sweep_data.command, option);
  sizing.options.push_back(std::move(option));
}

bool is_kind(const Price& price) {
  return price.device == "cpu" || price.device == "gpu";
}

bool applies(const Price& price, const Setup& setup) {
  return selects(price.device, {.model = setup.device, .type = setup.cpu_only ? "cpu" : "gpu"});
}

// Splits "ns/day" into "ns" and 24 hours. Absent for a unit that is not an amount over a time.
std::optional<std::pair<std::string, double>> amount_and_hours(const std::string& unit) {
  const std::map<std::string, double> hours{{"s", 1 / 3600.0}, {"sec", 1 / 3600.0}, {"min", 1 / 60.0},
                                            {"h", 1},          {"hour", 1},         {"day", 24}};
  const auto slash = unit.rfind('/');
  if (slash == std::string::npos || !hours.contains(unit.substr(slash + 1))) return std::nullopt;
  return std::pair(unit.substr(0, slash), hours.at(unit.substr(slash + 1)));
}

void add_energy(const SizingRequest& request, Sizing& sizing) {
  for (Option& option : sizing.options) {
    if (const auto& watts = option.fit.watts)
      option.kilowatts = *watts * static_cast<double>(option.devices_needed - request.spares) / 1000;
    if (!request.price_per_kwh) continue;
    if (option.kilowatts) {
      option.energy_cost_per_hour = *option.kilowatts * *request.price_per_kwh;
    } else {
      add_once(sizing.notes, fmt::format("The power of {} could not be read, so its costs leave out energy.",
                                         option.setup.device));
    }
  }
}

void add_costs(const SizingRequest& request, Sizing& sizing) {
  const auto unit = amount_and_hours(sizing.unit);
  sizing.result = unit ? unit->first : "steps";
  if (request.prices.empty()) return;
  for (Option& option : sizing.options) {
    const auto price = price_of(option.setup, request.prices);
    if (!price) {
      add_once(sizing.notes,
               fmt::format("{} has no price, so it is ranked after those that have.", option.setup.device));
      continue;
    }
    const double steps =
        option.fit.steps_per_second.value_or(0) * static_cast<double>(option.devices_needed - request.spares);
    option.cost_per_hour =
        (*price * static_cast<double>(option.devices_needed)) + option.energy_cost_per_hour.value_or(0);
    option.cost_per_result = *option.cost_per_hour / (unit ? request.demand / unit->second : 3600 * steps);
  }
}

void add_notes(const SweepData& sweep_data, const SizingRequest& request, Sizing& sizing) {
  const bool has_baseline =
      std::ranges::any_of(sweep_data.setups, [](const auto& entry) { return entry.first.cpu_only; });
  if (!request.prices.empty() && !has_baseline) {
    sizing.notes.emplace_back(
        "There is no CPU-only baseline; add a sweep with accelerate=false, or one on a processor's driver.");
  }
  if (sweep_data.command && sweep_data.command->figure) {
    sizing.notes.emplace_back(
        "The rate is the program's own figure, which leaves out start-up, so this holds only for long jobs. "
        "Size short ones with `work`.");
  }
}

std::string explanation_of(const Sizing& sizing) {
  if (sizing.rejected.empty() && sizing.is_measured)
    return "There is no sweep to size from, since no trial passed or failed.";
  if (sizing.rejected.empty()) {
    return "There is no sweep to size from: no `contention` trial here passed or failed. "
           "`clrig size contention --set workload=NAME --demand RATE` measures one.";
  }
  std::vector<std::string> reasons;
  for (const Rejection& rejection : sizing.rejected) {
    const Fit& first = rejection.counts.front();
    reasons.push_back(fmt::format("For {} at processes={}, {}.", rejection.setup.title(), first.processes,
                                  first.rejected.value_or("")));
  }
  return "Nothing that was measured can serve this demand. " + join(reasons, " ");
}

}  // namespace

std::string Setup::title() const {
  std::string text = fmt::format("{} {} on {}", driver, driver_version, device);
  Axes tuning = tuning_of(axes);
  if (sharing_mode != SharingMode::processes) tuning[sharing_mode_axis] = std::string(name_of(sharing_mode));
  if (gpu_sharing) text += " under " + *gpu_sharing;
  if (!tuning.empty()) text += " with " + to_text(tuning);
  if (library) text += fmt::format(" ({})", *library);
  return emulated ? text + " (emulated)" : text;
}

std::optional<double> price_of(const Setup& setup, const std::vector<Price>& prices) {
  for (const bool kind : {false, true}) {
    const auto found =
        filtered(prices, [&](const Price& price) { return is_kind(price) == kind && applies(price, setup); });
    if (found.size() > 1) {
      throw UsageError(R"(--price: both "{}" and "{}" match {}; give it one price)", found[0].device,
                       found[1].device, setup.device);
    }
    if (!found.empty()) return found[0].per_hour;
  }
  return std::nullopt;
}

void check_prices(const std::vector<Price>& prices, const std::vector<std::string>& models) {
  for (const Price& price : prices) {
    const auto is_priced = [&](const std::string& model) { return applies(price, {.device = model}); };
    if (is_kind(price) || std::ranges::any_of(models, is_priced)) continue;
    throw UsageError(R"(--price: no device matches "{}"; use cpu, gpu or part of: {})", price.device,
                     join(models));
  }
  // This throws if a model has two prices.
  for (const auto& model : models) price_of({.device = model}, prices);
}

Sizing size_fleet(std::span<const Run> runs, SizingRequest request) {
  request.prefers_confirmed =
      std::ranges::any_of(runs, [](const Run& run) { return run.manifest.purpose == run_purpose; });
  const SweepData found = collect_sweeps(runs, request);
  Sizing sizing{.job = found.job,
                .demand = request.demand,
                .unit = found.unit,
                .p99_ms = request.p99_ms,
                .headroom_percent = request.headroom_percent,
                .spares = request.spares,
                .notes = found.notes,
                .is_measured = request.prefers_confirmed};
  for (const Run& run : runs) {
    if (run.manifest.purpose == run_purpose) append_all(sizing.notes, unswept_in(run, request.p99_ms));
  }
  for (const auto& entry : found.setups) add_setup(entry.first, found, request, sizing);
  if (!found.setups.empty()) {
    std::vector<std::string> models;
    for (const auto& entry : found.setups) add_once(models, entry.first.device);
    check_prices(request.prices, models);
    add_energy(request, sizing);
    add_costs(request, sizing);
    add_notes(found, request, sizing);
  }
  // All options serve the same demand, so cost per hour orders them as cost per result does.
  std::ranges::stable_sort(sizing.options, {}, [](const Option& option) {
    return std::tuple(option.setup.emulated, option.cost_per_hour.value_or(HUGE_VAL), option.devices_needed,
                      option.fit.basis != FitBasis::confirmed,
                      option.setup.sharing_mode != SharingMode::processes, -option.fit.capacity.value_or(0));
  });
  if (sizing.options.empty()) sizing.explanation = explanation_of(sizing);
  sizing.advice = sharing_advice_of(sizing);
  sizing.incomplete = found.has_incomplete_run || (sizing.options.empty() && sizing.rejected.empty());
  return sizing;
}

}  // namespace clrig::sizing
