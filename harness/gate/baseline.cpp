#include "harness/gate/baseline.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/model/stack_signatures.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/text.hpp"

namespace clrig::gate {
namespace {

bool is_chosen(const std::string& id, const Plan& plan, const Run& stored) {
  for (const Sitting& sitting : stored.manifest.sittings) {
    for (const DriverRecord& driver : sitting.drivers) {
      const auto device = std::ranges::find(driver.devices, id, &Device::id);
      const auto chooses = [&](const std::string& selector) { return selects(selector, *device); };
      if (device != driver.devices.end() && std::ranges::any_of(plan.devices, chooses)) return true;
    }
  }
  return plan.devices.empty();
}

bool has_case(const Manifest& manifest, const Case& what) {
  return std::ranges::any_of(manifest.cells, [&](const Cell& cell) {
    return cell.what.scenario == what.scenario && cell.what.axes == what.axes;
  });
}

// Whether a run has a stored cell's case on its devices, or would have if none had been lost.
bool asks_for(const Manifest& manifest, const Cell& cell, const Run& stored) {
  if (!has_case(manifest, cell.what)) return false;
  if (contains(manifest.cells, cell.devices, &Cell::devices)) return true;
  return contains(manifest.plan.drivers, cell.driver) &&
         std::ranges::all_of(cell.devices,
                             [&](const auto& id) { return is_chosen(id, manifest.plan, stored); });
}

bool is_trial_of(const Trial& trial, const Cell& cell) {
  const auto id = [](const DeviceRecord& device) { return device.name.id; };
  return trial.driver.name == cell.driver && trial.scenario == cell.what.scenario &&
         trial.axes == cell.what.axes && std::ranges::equal(trial.devices, cell.devices, {}, id);
}

Run with_only(Run run, const std::function<bool(const Cell&)>& is_wanted) {
  auto& cells = run.manifest.cells;
  std::erase_if(cells, std::not_fn(is_wanted));
  std::erase_if(run.trials, [&](const Trial& trial) {
    return belongs_to_cell(trial) &&
           std::ranges::none_of(cells, [&](const Cell& cell) { return is_trial_of(trial, cell); });
  });
  std::erase_if(run.manifest.plan.drivers, [&](const std::string& name) { return !run.has_cells(name); });
  return run;
}

}  // namespace

Baseline::Baseline(const Flags& flags, const Manifest& manifest) : mode_(flags.mode), keep_(flags.keep) {
  const fs::path folder = flags.baselines.value_or("") / fs::path(flags.name).relative_path();
  plan_folder_ = folder / flags.only.value_or(key_of(manifest.plan));
  read(plan_folder_);
  for (const fs::path& other : folders_in(folder)) {
    if (!flags.only && other != plan_folder_ && is_key(other.filename())) read(other);
  }
  std::ranges::stable_sort(entries_, {}, &BaselineRun::time);

  std::optional<std::string> error_elsewhere;
  for (const BaselineRun& entry : entries_) {
    const bool is_own = entry.plan_folder() == plan_folder_;
    if (is_replaced(entry)) continue;
    if (!entry.run) {
      (is_own ? read_error_ : error_elsewhere) = entry.error;
    } else if (!is_own) {
      take_from_other_plan(entry, manifest);
    } else if (Run run = with_only(*entry.run, [&](const Cell& cell) { return !is_replaced(entry, cell); });
               !run.manifest.cells.empty()) {
      runs_.push_back(std::move(run));
    }
  }
  list_new_cases(manifest);
  if (new_cases_.empty()) return;
  if (!read_error_) read_error_ = error_elsewhere;
  if (entries_.empty()) return;
  const auto& newest = entries_.back().run;
  has_replaced_case_ = newest && !std::ranges::all_of(newest->manifest.cells, [&](const Cell& cell) {
                         return has_case(manifest, cell.what);
                       });
}

void Baseline::read(const fs::path& plan_folder) {
  bool is_first = true;
  for (StoredRun& stored : runs_in(plan_folder)) {
    BaselineRun entry{
        .time = stored.path.filename(),
        .is_start = stored.mode ? stored.mode == BaselineMode::accept : stored.stored_by_gate && is_first};
    is_first = is_first && !stored.stored_by_gate;
    try {
      entry.run = read_run(stored.path, Detail::outline);
    } catch (const UsageError& error) {
      entry.error = error.what();
    }
    if (!stored.stored_by_gate && entry.run && !entry.run->manifest.sittings.empty()) {
      entry.time = entry.run->manifest.sittings[0].started;
      std::erase_if(entry.time, [](char letter) { return letter == '-' || letter == ':' || letter == 'Z'; });
    }
    entry.stored = std::move(stored);
    entries_.push_back(std::move(entry));
  }
}

// Whether a later run restarted the baseline of the entry's own plan. Runs that the user put there are never
// replaced.
bool Baseline::is_replaced(const BaselineRun& entry) const {
  return entry.stored.stored_by_gate && std::ranges::any_of(entries_, [&](const BaselineRun& later) {
           return later.is_start && later.time > entry.time && later.plan_folder() == entry.plan_folder();
         });
}

// Whether a later run restarted the baseline under any plan that asks for the cell.
bool Baseline::is_replaced(const BaselineRun& entry, const Cell& cell) const {
  return entry.stored.stored_by_gate && std::ranges::any_of(entries_, [&](const BaselineRun& later) {
           return later.is_start && later.time > entry.time && later.run && entry.run &&
                  asks_for(later.run->manifest, cell, *entry.run);
         });
}

// Another plan may exist to test other drivers, so its cells count only for drivers of the same name. The
// exception is a renamed driver: both plans have one driver, and this plan has no runs yet.
void Baseline::take_from_other_plan(const BaselineRun& entry, const Manifest& manifest) {
  if (!entry.run) return;
  const auto& drivers = manifest.plan.drivers;
  const bool is_former = drivers.size() == 1 && entry.run->manifest.plan.drivers.size() == 1 &&
                         !contains(entries_, plan_folder_, &BaselineRun::plan_folder);
  Run run = with_only(*entry.run, [&](const Cell& cell) {
    return (is_former || contains(drivers, cell.driver)) && asks_for(manifest, cell, *entry.run) &&
           !is_replaced(entry, cell);
  });
  if (!run.manifest.cells.empty()) runs_.push_back(std::move(run));
}

void Baseline::list_new_cases(const Manifest& manifest) {
  for (const Cell& cell : manifest.cells) {
    if (std::ranges::none_of(runs_, [&](const Run& run) { return has_case(run.manifest, cell.what); }))
      add_once(new_cases_, case_title(cell.what.scenario, cell.what.axes));
  }
}

Analysis Baseline::judge(const Run& run, CompareOptions options) const {
  if (read_error_)
    throw UsageError(*read_error_ + "; repair that run, move it out of the baseline, or accept a new one");
  // At most half of the kept runs set the level, so that newer runs can replace the other half.
  options.level_runs = std::min(options.level_runs, (keep_ + 1) / 2);
  std::vector<Run> runs = runs_;
  runs.push_back(run);
  share_stack_signatures(runs);
  return compare(runs, options);
}

Baseline::Kept Baseline::add(const Run& run, const std::optional<Analysis>& analysis) const {
  // The runs that set the baseline's level are kept, or the baseline would follow a slow drift.
  std::set<fs::path> needed;
  for (const Comparison& row : analysis ? analysis->comparisons : std::vector<Comparison>{}) {
    for (const std::size_t position : row.baseline_runs) {
      if (runs_[position].path.parent_path() == plan_folder_) needed.insert(runs_[position].path);
    }
  }
  // The newest runs fill the remaining places, and at least half of all places. This run is one of them.
  std::size_t places = std::max({keep_ - std::min(keep_, needed.size()), keep_ / 2, std::size_t{1}}) - 1;
  const bool has_other_plans =
      std::ranges::count(entries_, plan_folder_, &BaselineRun::plan_folder) < std::ssize(entries_);

  store_run(run.path, plan_folder_, mode_);
  Kept kept{.runs = 1};
  for (const BaselineRun& entry : entries_ | std::views::reverse) {
    if (entry.plan_folder() != plan_folder_) continue;
    const bool counts = mode_ != BaselineMode::accept && !is_replaced(entry);
    if (!entry.stored.stored_by_gate) {
      kept.users.push_back(entry.stored.path);
      ++kept.runs;
    } else if (!entry.run) {
      kept.unreadable.push_back(entry.stored.path);
    } else if (counts && (needed.contains(entry.stored.path) || (entry.is_start && has_other_plans))) {
      // Without that start, the runs that it replaced under other plans would count again.
      ++kept.runs;
    } else if (counts && places > 0) {
      --places;
      ++kept.runs;
    } else {
      delete_run(entry.stored);
    }
  }
  return kept;
}

}  // namespace clrig::gate
