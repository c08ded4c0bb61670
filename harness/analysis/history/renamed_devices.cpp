// Follows a device whose model gets another name, as happens when its driver is upgraded.

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/analysis/history/timeline.hpp"
#include "harness/model/environment_facts.hpp"

namespace clrig::history {
namespace {

bool has_uuid(const RunEnvironment& environment) {
  return environment.device_ids.starts_with("GPU-");
}

// An id other than a UUID names only a slot in a host. The same software gives a card the same name, so a new
// name in that slot is a new card unless the software changed too.
bool is_same_device(const RunEnvironment& earlier, const RunEnvironment& later) {
  if (has_uuid(earlier)) return true;
  return earlier.fact(fact_name::processor) == later.fact(fact_name::processor) &&
         (!earlier.same_driver(later) || earlier.fact(fact_name::kernel) != later.fact(fact_name::kernel));
}

// Tracks the names of one device in one case. Entries must be given newest first.
class DeviceNames {
 public:
  const SeriesCell* cell_for(const TimelineEntry& entry) {
    if (!this_run_.empty() && this_run_.back().place != entry.place) next_run_ = std::exchange(this_run_, {});
    const auto [known, is_new] = cells_.try_emplace(entry.cell, entry.cell);
    if (is_new && !next_run_.empty()) {
      const RunEnvironment& own = *entry.sample->environment;
      const auto same = std::ranges::find(next_run_, own.driver, [](const TimelineEntry& later) {
        return later.sample->environment->driver;
      });
      const TimelineEntry& next = same != next_run_.end() ? *same : next_run_.back();
      if (is_same_device(own, *next.sample->environment)) known->second = cells_.at(next.cell);
    }
    this_run_.push_back(entry);
    return known->second;
  }

 private:
  std::map<const SeriesCell*, const SeriesCell*> cells_;
  CellTimeline this_run_;
  CellTimeline next_run_;
};

}  // namespace

CellTimeline entries_in(const std::vector<const RunSummary*>& runs) {
  CellTimeline entries;
  for (std::size_t place = 0; place < runs.size(); ++place) {
    for (const CellSample& sample : runs[place]->samples)
      entries.push_back({place, runs[place], &sample, sample.cell});
  }
  std::map<std::tuple<std::string_view, const std::string&, const Axes&>, DeviceNames> devices;
  for (TimelineEntry& entry : std::views::reverse(entries)) {
    const RunEnvironment& where = *entry.sample->environment;
    // A CI runner may have a new name for each run.
    const std::string_view device = has_uuid(where) ? where.device_ids : where.machine;
    entry.cell = devices[{device, entry.cell->scenario, entry.cell->axes}].cell_for(entry);
  }
  return entries;
}

}  // namespace clrig::history
