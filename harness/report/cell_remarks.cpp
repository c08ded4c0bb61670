#include "harness/report/cell_remarks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/output/grouping.hpp"
#include "harness/protocol/sharing_mode.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// The cell's axes, with its driver as one more, and its way of sharing even if that is the default.
Axes traits_of(const CellTrials& cell) {
  Axes axes = cell.first().axes;
  axes["driver"] = cell.first().driver.name;
  axes.try_emplace(sharing_mode_axis, std::string(name_of(SharingMode::processes)));
  return axes;
}

}  // namespace

std::vector<CellTrials> shown_cells(const Run& run) {
  return (count_hosts({&run, 1}) > most_hosts_shown ? group_by_model : group_by_cell)(run.cell_trials());
}

std::string describe_some(const CellSet& some, const std::vector<CellTrials>& cells) {
  const AxisSplit all(cells, traits_of);
  const Axes shared = AxisSplit(std::vector(some.begin(), some.end()), [](const CellTrials* cell) {
                        return traits_of(*cell);
                      }).shared();
  const auto has_them = [&](const CellTrials& cell) {
    return std::ranges::includes(traits_of(cell), shared);
  };
  if (std::ranges::count_if(cells, has_them) == std::ssize(some)) return all.without_shared(shared);
  Words each;
  for (const CellTrials* cell : some) add_once(each, all.without_shared(traits_of(*cell)));
  constexpr std::size_t most = 4;
  if (each.size() > most) {
    const std::size_t rest = each.size() - most + 1;
    each.resize(most - 1);
    each.push_back(fmt::format("and {} more", rest));
  }
  return join(each, "; ");
}

Words observations_in(const CellTrials& cell) {
  return map_to_vector(cell.observations(), [](const auto& seen) { return seen.first.message; });
}

void add_remarks(Document& out, const std::vector<CellTrials>& cells, Words (*remarks_on)(const CellTrials&),
                 std::size_t most) {
  Words remarks;
  std::map<std::string, CellSet> places;
  for (const CellTrials& cell : cells) {
    for (const auto& remark : remarks_on(cell)) {
      if (!places.contains(remark)) remarks.push_back(remark);
      places[remark].insert(&cell);
    }
  }
  std::string above;
  for (const auto& remark : std::span(remarks).first(std::min(most, remarks.size()))) {
    const std::string where = describe_some(places[remark], cells);
    if (std::exchange(above, where) != where && !where.empty()) out.line(fmt::format("  {}:", where));
    out.line((where.empty() ? "  " : "    ") + remark);
  }
  add_rest_count(out, remarks.size(), most, "  ");
}

}  // namespace clrig
