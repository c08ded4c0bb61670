#include "harness/bundle/replay_setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "harness/drivers/host.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/drivers/visibility.hpp"
#include "harness/masking/driver_variables.hpp"
#include "harness/plan/cells.hpp"
#include "harness/plan/validate.hpp"
#include "harness/runner/driver_set.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle {
namespace {

bool has_library_name(const Driver& driver, const DriverRecord& theirs) try {
  return library_of(driver).filename() == fs::path(theirs.library).filename();
} catch (const UsageError&) {
  return false;
}

// Returns the variables' names.
std::vector<std::string> differing_variables(Environment ours, Environment theirs) {
  forget_caches(ours);
  forget_caches(theirs);
  std::vector<Environment::value_type> unlike;
  std::ranges::set_symmetric_difference(ours, theirs, std::back_inserter(unlike));
  std::vector<std::string> names;
  for (const auto& variable : unlike) add_once(names, variable.first);
  return names;
}

std::vector<Device> devices_like(const Bundle& bundle, std::vector<Device> free, bool any_type) {
  std::vector<Device> chosen;
  for (const auto& theirs : bundle.example.devices) {
    const Device* listed = find_by(bundle.driver.devices, theirs.name.id, &Device::id);
    const std::string type = listed != nullptr ? listed->type : "";
    const auto best = std::ranges::max_element(free, {}, [&](const Device& device) {
      return std::tuple(device.model == theirs.name.model, device.type == type, device.id == theirs.name.id);
    });
    if (best == free.end() || (!any_type && best->model != theirs.name.model && best->type != type)) break;
    chosen.push_back(*best);
    free.erase(best);
  }
  return chosen;
}

}  // namespace

Plan checked_plan(const std::optional<Case>& what, double hang_after_s, const Catalogue& catalogue,
                  const std::string& place) {
  Draft draft{.hang_after = Placed<Value>{number_value(hang_after_s), place}};
  if (what) add_stored_case(*what, place, draft);
  Plan plan = validate(draft, catalogue, {});
  for (Case& checked : plan.cases)
    checked.axes = catalogue.scenario(checked.scenario).normalize_axes(checked.axes);
  return plan;
}

std::optional<ListedDriver> driver_like(const DriverRecord& theirs, std::vector<Driver> candidates) {
  std::ranges::stable_sort(candidates, {}, [&](const Driver& driver) {
    return std::tuple(!has_library_name(driver, theirs),
                      differing_variables(recorded_variables(driver), theirs.env).size(),
                      driver.inject != theirs.inject, driver.name != theirs.name);
  });
  std::optional<ListedDriver> like;
  for (const Driver& driver : candidates) {
    // A driver that failed to list its devices gave no version, so only its library's name can be matched.
    if (theirs.version.empty())
      return has_library_name(driver, theirs) ? std::optional(ListedDriver{driver}) : std::nullopt;
    const DriverRecord ours = DriverSet({driver}, default_hang_after).drivers().front();
    const bool same_words = ours.version == theirs.version && ours.platform == theirs.platform;
    if (ours.build_id == theirs.build_id && (same_words || !ours.build_id.empty()))
      return ListedDriver{driver, true};
    if (same_words && !like) like = {driver};
  }
  return like;
}

Driver same_driver(const Bundle& bundle, std::vector<Driver> candidates) {
  const auto unlike =
      differing_variables(variables_of(this_host(), bundle.driver), variables_of(bundle.host, bundle.driver));
  if (!unlike.empty()) {
    throw std::runtime_error(
        fmt::format("the driver's environment variables were not as in the run ({})", join(unlike)));
  }
  std::erase_if(candidates, [&](const Driver& driver) {
    return driver.inject != bundle.driver.inject || recorded_variables(driver) != bundle.driver.env;
  });
  if (const auto found = driver_like(bundle.driver, std::move(candidates)); found && found->same_build)
    return found->driver;
  throw std::runtime_error("no driver had the same build, variables and planted faults");
}

void check_same_devices(const Bundle& bundle, const DriverRecord& here) {
  const auto ours = devices_like(bundle, here.devices, true);
  for (std::size_t index = 0; index < bundle.example.devices.size(); ++index) {
    const DeviceName& theirs = bundle.example.devices[index].name;
    // Names are compared too, since all of a driver's CPU devices have the same model.
    const Device* listed = find_by(bundle.driver.devices, theirs.id, &Device::id);
    if (index < ours.size() && ours[index].model == theirs.model &&
        (listed == nullptr || ours[index].name == listed->name))
      continue;
    throw std::runtime_error(fmt::format("the driver lacked a device that the run used ({})",
                                         listed != nullptr ? listed->name : theirs.model));
  }
}

Cell cell_for(const Plan& plan, const Bundle& bundle, const DriverRecord& here,
              const std::optional<std::string>& selector, const Catalogue& catalogue) {
  DriverRecord narrowed = here;
  std::erase_if(narrowed.devices,
                [&](const Device& device) { return selector && !selects(*selector, device); });
  const auto ids = map_to_vector(here.devices, &Device::id);
  if (selector && narrowed.devices.empty()) {
    throw UsageError(R"(--device: nothing matches "{}"; the devices are: {})", *selector, join(ids));
  }

  narrowed.devices = devices_like(bundle, narrowed.devices, selector.has_value());
  const std::size_t theirs = bundle.example.devices.size();
  if (narrowed.devices.empty()) {
    throw std::runtime_error(
        fmt::format("driver {} has no device like the bundle's {}; --device takes one of: {}", here.name,
                    printable(bundle.example.device.model), join(ids)));
  }
  // A fault between devices might not occur on fewer of them.
  if (narrowed.devices.size() < theirs) {
    throw std::runtime_error(
        fmt::format("the bundle's cell uses {} devices, and driver {} offers only {} like them", theirs,
                    here.name, narrowed.devices.size()));
  }
  Cell cell = make_cells(plan, catalogue, this_host().name, {narrowed}).at(0);
  cell.trials = 0;
  return cell;
}

Environment variables_of(const Host& host, const DriverRecord& driver) {
  // Variables that choose drivers and devices are dropped: clrig pins the driver, and devices differ by host.
  Environment variables = host.env;
  forget_caches(variables);
  std::erase_if(variables, [](const auto& variable) {
    return chooses_devices(variable.first) || variable.first == "OPENCL_VENDOR_PATH";
  });
  for (const auto& [name, value] : driver.env) variables[name] = value;
  return variables;
}

}  // namespace clrig::bundle
