// Chooses the trials of a `size` that measures by itself. It goes by the run alone, so a run can be resumed.
#pragma once

#include "harness/analysis/sizing/load_search.hpp"
#include "harness/util/clock.hpp"

namespace clrig::sizing {

struct SearchTime {
  Seconds budget;
  Seconds left;
  // Further time, which is used only while the best setup has no confirmed answer.
  Seconds overtime;
};

// Without a budget, there are 270 s, and 30 minutes of overtime.
SearchTime search_time(std::optional<Seconds> budget);

struct NextTrial {
  // A cell of the sweep, with a rate and window of its own if it is paced. The caller gives it its id.
  Cell cell;
  // What is being looked for. It is the same for trials with one aim.
  std::string aim;
};

class Search {
 public:
  // `trials` fixes the number of trials flat out that an answer rests on.
  Search(SizingRequest request, std::optional<int> trials);

  // The run's cells that are not paced say which setups and counts there are. Absent when the search is over.
  std::optional<NextTrial> next(const Run& run, const SearchTime& time);

 private:
  SizingRequest request_;
  std::optional<int> trials_;
  // By the id of a setup's first cell.
  std::map<std::string, LatencyGuess> guesses_;
};

// A sentence for each setup whose sweep was cut short, or could not run.
std::vector<std::string> unswept_in(const Run& run, std::optional<double> p99_ms);

}  // namespace clrig::sizing
