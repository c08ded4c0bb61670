#include "harness/bundle/trust.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "harness/bundle/redact.hpp"
#include "harness/bundle/replay_setup.hpp"
#include "harness/bundle/retry.hpp"
#include "harness/drivers/pinning.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/images/image_axes.hpp"
#include "harness/masking/secret_names.hpp"
#include "harness/os/environment.hpp"
#include "harness/protocol/fault.hpp"
#include "harness/trial/trial_context.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle {
namespace {

constexpr Seconds longest_replay{600};
constexpr Seconds longest_hang{120};
constexpr Seconds longest_delay{1};
constexpr double most_processes = 64;
// The estimated time of a replay that only lists devices.
constexpr Seconds listing_estimate{1};
// More characters than this would scroll out of sight before consent is asked.
constexpr std::size_t most_shown = 8192;

std::optional<double> pixels_in(const Value& value) try {
  const auto size = parse_image_size(to_text(value));
  return size ? std::optional(static_cast<double>(size->width * size->height)) : std::nullopt;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

// Validation confines these to numbers and to words of clrig's own.
bool is_harmless(const Axis& axis, const Value& value) {
  return axis.type == AxisType::integer || axis.type == AxisType::number || axis.type == AxisType::boolean ||
         axis.type == AxisType::choice || (axis.type == AxisType::images && pixels_in(value));
}

// Ignores the axis's default, since a ceiling's default is itself over the limit.
bool is_many_processes(const Axis& axis, const Value& value) {
  constexpr std::array<std::string_view, 4> counts{"bystanders", "limit", "processes", "ranks"};
  return contains(counts, axis.name) && parse_number<double>(to_text(value)) > most_processes;
}

// Whether a value is far above its default, and also high in the axis's range.
bool is_excessive(const Axis& axis, const Value& value) {
  if (axis.type == AxisType::images) return pixels_in(value) > 4 * pixels_in(axis.standard).value_or(0);
  const auto number = parse_number<double>(to_text(value));
  const auto standard = parse_number<double>(to_text(axis.standard));
  if (!number || !standard || !axis.max) return false;
  // This is the one axis on which a lower value uses more of the host.
  if (axis.name == "host_reserve") return *number < *standard;
  return *number > std::max({4 * *standard, 64.0, *axis.max / 16});
}

void check_showable(const ConsentItems& consent_items, const std::string& place) {
  if (join(consent_items).size() > most_shown)
    throw UsageError(
        place + ": it asks for more than can be shown here for your consent; unpack it and read bundle.json");
}

// Whether a path from the bundle cannot exist for this user. It checks only inside the user's own home.
bool is_lost(const std::string& stored) {
  const std::string path = at_home(stored);
  if (path.empty() || has_mark(path)) return true;
  std::error_code ignored;
  return stored.starts_with(home_mark) && stored.find("..") == std::string::npos &&
         !fs::exists(path, ignored);
}

bool is_cache(const std::string& variable) {
  Environment one{{variable, ""}};
  forget_caches(one);
  return one.empty();
}

// Replaces the user's program with a built-in workload, and lists what the program would have needed.
ConsentItems take_command(Case& what) {
  const Command command = at_home(std::exchange(what.command, std::nullopt).value_or(Command{}));
  for (const Axis& axis : command_info().axes) what.axes.erase(axis.name);
  what.axes["workload"] = lightest_work().at("workload");
  ConsentItems consent_items{fmt::format("the program {}, in the folder {}, for up to {} at a time",
                                         quoted_words(command.run), command.folder,
                                         duration_text(Seconds(std::clamp(command.time_limit_s, 0.0, 1e9))))};
  for (const auto& [name, value] : command.env)
    consent_items.push_back(fmt::format("its variable {}={}", name, value));
  if (!command.check.empty()) consent_items.push_back("the checking command " + quoted_words(command.check));
  return consent_items;
}

// A partly redacted value is unknown, so any local value counts as a match.
bool is_in_effect(const std::string& name, const std::string& value, const Driver& driver) {
  Environment effective = driver.env;
  effective.merge(own_environment());
  return effective.contains(name) && (has_mark(value) || effective.at(name) == value);
}

// Whether a variable belongs with the bundle's library, and so is dropped when the user names a driver.
bool goes_with_library(const std::string& name, const std::string& value) {
  return name == "LD_LIBRARY_PATH" || name == "LD_PRELOAD" || name == "OPENCL_LAYERS" ||
         value == masking::secret_mark;
}

void add_variables(const Bundle& bundle, bool named, ReplayDriver& result) {
  const Driver ours = result.plain;
  for (const auto& [name, stored] : variables_of(bundle.host, bundle.driver)) {
    const std::string value = at_home(stored);
    const std::string line = fmt::format("the variable {}={}", name, value);
    if (is_in_effect(name, value, ours)) continue;
    const bool may_cause_fault = !is_cache(name) && !(named && goes_with_library(name, value));
    if (has_mark(name + value)) {
      result.left_out.push_back(line + " (part of it was removed from the bundle)");
      if (may_cause_fault) result.variables_to_set.push_back(name);
    } else if (named && ours.env.contains(name)) {
      result.left_out.push_back(fmt::format("{} (driver {} sets this variable itself)", line, ours.name));
    } else if (named || is_cache(name)) {
      result.full.env[name] = value;
      result.optional.push_back(line);
      if (may_cause_fault) result.variables_to_trust.push_back(name);
    } else {
      result.full.env[name] = result.plain.env[name] = value;
      result.needed.push_back(line);
    }
  }
}

}  // namespace

std::string at_home(std::string text) {
  const auto home = environment_variable("HOME");
  for (auto at = text.find(home_mark); home && at != std::string::npos;
       at = text.find(home_mark, at + home->size()))
    text.replace(at, home_mark.size(), *home);
  return text;
}

Command at_home(Command command) {
  command.folder = at_home(command.folder);
  for (auto* words : {&command.run, &command.check}) {
    for (auto& word : *words) word = at_home(word);
  }
  for (auto& variable : command.env) variable.second = at_home(variable.second);
  return command;
}

SanitizedCase sanitize(const Bundle& bundle, const Catalogue& catalogue, const std::string& place) {
  if (!bundle.what) return {};
  // A workload that is left to its default has axes too.
  Case defaults{bundle.what->scenario, bundle.what->axes};
  for (const Axis& axis : catalogue.scenario(defaults.scenario, place).axes)
    defaults.axes.try_emplace(axis.name, axis.standard);

  Case what = *bundle.what;
  ConsentItems consent_items;
  if (what.command || what.axes.contains(command_axis) || work_in(what.axes) == command_workload)
    consent_items = take_command(what);
  for (const Axis& axis : catalogue.axes_of(defaults, place)) {
    const auto given = what.axes.find(axis.name);
    if (given == what.axes.end() || is_harmless(axis, given->second)) continue;
    consent_items.push_back(fmt::format("the {} {}", axis.name, at_home(to_text(given->second))));
    what.axes.erase(given);
  }
  // It has no default for its file.
  if (work_in(what.axes) == trace_workload) what.axes["workload"] = lightest_work().at("workload");
  check_showable(consent_items, place);
  return {std::move(what), std::move(consent_items)};
}

ConsentItems resource_consent_items(const Bundle& bundle, const Plan& plan,
                                    const std::vector<std::string>& inject, std::size_t tries,
                                    const Catalogue& catalogue) {
  ConsentItems consent_items;
  Seconds each = plan.cases.empty() ? listing_estimate : Seconds{};
  for (const Case& what : plan.cases) {
    for (const Axis& axis : catalogue.axes_of(what)) {
      if (!what.axes.contains(axis.name)) continue;
      const Value& value = what.axes.at(axis.name);
      const std::string given = fmt::format("{}={}", axis.name, to_text(value));
      if (is_many_processes(axis, value)) {
        consent_items.push_back(fmt::format("{} (over {} processes)", given, most_processes));
      } else if (is_excessive(axis, value)) {
        consent_items.push_back(fmt::format("{} (the default is {})", given, to_text(axis.standard)));
      }
    }
    each += catalogue.scenario(what.scenario).estimate(what.axes);
  }

  Seconds delay{};
  bool may_hang = bundle.example.outcome == Outcome::hang;
  for (const auto& text : inject) {
    const Fault fault = parse_fault(text);
    if (fault.action != FaultAction::stuck) delay += fault.delay;
    may_hang = may_hang || fault.action == FaultAction::hang;
  }
  const Seconds hang_after(plan.hang_after_s);
  const std::size_t hangs = may_hang ? std::min(tries, most_other_failures) : 0;
  const Seconds total =
      ((each + delay) * static_cast<double>(tries)) + (hang_after * static_cast<double>(hangs));
  if (total > longest_replay) {
    consent_items.push_back(fmt::format("about {}, for {}{}", duration_text(total),
                                        counted(tries, bundle.unit()),
                                        hangs > 0 ? " with up to " + counted(hangs, "hang") : ""));
  }
  if (hang_after > longest_hang) consent_items.push_back("a hang limit of " + duration_text(hang_after));
  if (delay > longest_delay)
    consent_items.push_back(fmt::format("planted delays of {} s", figure(delay.count())));
  return consent_items;
}

ReplayDriver replay_driver(const Bundle& bundle, const std::optional<Driver>& ours, bool named,
                           const std::string& place) {
  const std::string library = at_home(bundle.driver.library);
  ReplayDriver result{.plain = ours.value_or(Driver{.name = "bundled", .path = library})};
  if (!ours && is_lost(bundle.driver.library)) {
    result.lack = fmt::format(
        "no driver on this host has the platform and version of the bundle's driver, whose library was {}",
        bundle.driver.library);
  } else if (!ours) {
    result.needed.push_back("the library " + library);
  }
  if (named) {
    // A planted fault is part of the driver that the user has replaced.
    result.left_out.push_back(
        fmt::format("the library {} (driver {} is used instead)", library, result.plain.name));
    for (const auto& fault : bundle.driver.inject) {
      if (!contains(result.plain.inject, fault))
        result.left_out.push_back(
            fmt::format("the planted fault {} (it was part of the bundle's driver)", fault));
    }
  } else {
    result.plain.inject = bundle.driver.inject;
  }
  result.full = result.plain;
  add_variables(bundle, named, result);
  for (const auto* lines : {&result.needed, &result.optional, &result.left_out, &result.plain.inject})
    check_showable(*lines, place);
  // A fixed name is checked, since a system driver is named after its file, which may not be a valid name.
  check_driver({.name = "bundled", .path = library, .env = result.full.env, .inject = result.full.inject},
               place);
  return result;
}

}  // namespace clrig::bundle
