// Which driver follows which in a history.
#pragma once

#include "harness/analysis/history/series.hpp"
#include "harness/analysis/history/timeline.hpp"

namespace clrig::history {

// A line for each driver, whatever names it has had. Adds to `notes` which names were joined.
std::vector<Timeline> timelines_by_driver(const Timeline& entries, std::vector<std::string>& notes);

// A driver that begins a series of its own could be slower by any amount, and show no step. That is a doubt
// while it runs in the place of the one before it, and otherwise a note.
void note_uncompared(const std::vector<Series>& all, std::vector<std::string>& notes,
                     std::vector<std::string>& doubts);

}  // namespace clrig::history
