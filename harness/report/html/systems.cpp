// The runs, and the hosts, drivers and devices that they were made with.
#include <fmt/format.h>

#include "harness/report/html/sections.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/containers.hpp"

namespace clrig::report {
namespace {

// One sitting for each different set-up, the commonest first.
std::vector<Sitting> typical_sittings(const Run& run) {
  std::map<std::string, std::vector<const Sitting*>> by_setup;
  for (const Sitting& sitting : run.manifest.sittings) {
    const Host& host = sitting.host;
    Json setup = Json::array({sitting.clrig_version, host.os, host.kernel, host.cpu, host.cores});
    for (const DriverRecord& driver : sitting.drivers) {
      setup.push_back({driver.name, driver.version, driver.build_id, driver.inject, driver.outcome});
      for (const Device& device : driver.devices) setup.push_back(device.model);
      for (const GpuFacts& gpu : driver.gpus)
        setup.push_back({encode(gpu.vbios), encode(gpu.compute_mode), encode(gpu.power_limit_w)});
    }
    by_setup[dump(setup)].push_back(&sitting);
  }
  std::multimap<std::size_t, Sitting, std::greater<>> by_hosts;
  for (const auto& [setup, alike] : by_setup) {
    std::set<std::string_view> hosts;
    for (const Sitting* sitting : alike) hosts.insert(sitting->host.name);
    Sitting& example = by_hosts.emplace(hosts.size(), *alike[0])->second;
    if (hosts.size() > 1) example.host.name += fmt::format(", and {} more like it", hosts.size() - 1);
  }
  return map_to_vector(by_hosts, [](const auto& entry) { return entry.second; });
}

// How many of some things are listed, of how many.
struct Listed {
  std::size_t shown = 0;
  std::size_t all = 0;

  // Cuts the list to what is left of `most`.
  void take(auto& list, std::size_t most) {
    all += list.size();
    list.resize(std::min(list.size(), most - shown));
    shown += list.size();
  }
};

}  // namespace

Json runs_model(Page& page) {
  const ReportInput& input = page.input;
  const auto runs = input.request.runs;
  const std::size_t most = page.limits.items;
  const std::size_t shown = std::min(runs.size(), most);
  Listed sittings;
  Listed drivers;
  Listed devices;
  Listed gpus;
  Json models = Json::array();
  // Go from the last run backwards, so that it is the oldest that are left out.
  for (std::size_t i = runs.size(); i-- > runs.size() - shown;) {
    const Run& run = runs[i];
    // A verdict on stored runs alone has no trials of its own.
    if (!input.verdict_summary.is_null() && run.manifest.plan.drivers.empty()) continue;
    auto own = input.labels[i].by_model() ? typical_sittings(run) : run.manifest.sittings;
    sittings.take(own, most);
    for (Sitting& sitting : own) {
      sitting.incidents.clear();
      drivers.take(sitting.drivers, 4 * most);
      for (DriverRecord& driver : sitting.drivers) {
        devices.take(driver.devices, 16 * most);
        gpus.take(driver.gpus, 16 * most);
      }
    }
    const Json model{{"path", run.path.string()},  {"number", runs.size() > 1 ? i + 1 : 0},
                     {"seed", run.manifest.seed},  {"planned", run.planned()},
                     {"recorded", run.recorded()}, {"sittings", encode(own)}};
    models.insert(models.begin(), model);
  }
  page.omissions.add("systems", shown, runs.size(), "runs are described: the last.", manifest_file);
  page.omissions.add("systems", sittings.shown, sittings.all, "set-ups are described.", manifest_file);
  page.omissions.add("systems", drivers.shown, drivers.all, "of their drivers are described.", manifest_file);
  page.omissions.add("systems", devices.shown + gpus.shown, devices.all + gpus.all,
                     "rows on devices are listed.", manifest_file);
  return models;
}

}  // namespace clrig::report
