// Follows each driver through a history, across changes of its name.
#pragma once

#include "harness/analysis/history/series.hpp"
#include "harness/analysis/history/timeline.hpp"

namespace clrig::history {

// One timeline for each driver, whatever names it has had. Adds to `notes` which names were joined.
std::vector<Timeline> timelines_by_driver(const Timeline& entries, std::vector<std::string>& notes);

// Reports driver versions that start a series of their own, since they could be slower by any amount without
// showing a step. One that has replaced its predecessor goes in `doubts`, and any other in `notes`.
void note_uncompared(const std::vector<Series>& all, std::vector<std::string>& notes,
                     std::vector<std::string>& doubts);

}  // namespace clrig::history
