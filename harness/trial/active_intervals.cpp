#include "harness/trial/active_intervals.hpp"

#include <algorithm>

namespace clrig {

double joint_figure(const std::vector<std::vector<Spell>>& processes) {
  // After the first process's last spell the load falls away.
  std::int64_t horizon = INT64_MAX;
  for (const auto& own : processes) horizon = std::min(horizon, own.back().end);
  std::vector<Spell> spells;
  for (const auto& own : processes) std::ranges::copy(own, std::back_inserter(spells));
  std::ranges::sort(spells, {}, &Spell::begin);

  double work = 0;
  double busy = 0;
  std::int64_t reached = INT64_MIN;
  for (const Spell& spell : spells) {
    const std::int64_t end = std::min(spell.end, horizon);
    if (end <= spell.begin) continue;
    work += spell.figure * static_cast<double>(end - spell.begin);
    if (end > reached) busy += static_cast<double>(end - std::max(spell.begin, reached));
    reached = std::max(reached, end);
  }
  return work / busy;
}

}  // namespace clrig
