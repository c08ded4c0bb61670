// Has workers replay launches, and starts a new worker after each that crashes, hangs or gets an error.
#pragma once

#include "harness/diff/side.hpp"
#include "harness/runner/callbacks.hpp"
#include "harness/trace/chunk_store.hpp"
#include "harness/trace/replay_messages.hpp"

namespace clrig::diff {

struct ReplayRequest {
  trace::ReplayMode mode = trace::ReplayMode::run;
  std::vector<trace::ReplayItem> items;
  // As in ReplayTask.
  bool is_reference = false;
  std::optional<trace::DeviceTraits> other_device;
  bool has_empty_caches = false;
};

// What became of one launch. With neither member it was not tried, since an earlier one of its kernel or
// program had failed.
struct Replayed {
  std::optional<trace::ReplayAnswer> answer;
  std::optional<Failed> failed;

  [[nodiscard]] bool has_run() const { return answer && !answer->skipped; }
  // Why it has not run, as a clause.
  [[nodiscard]] std::string obstacle() const;
};

// Returns one for each item. Throws if a worker fails in a way that is not about a launch.
std::vector<Replayed> replay(Side& side, const trace::ChunkStore& store, const ReplayRequest& request);

// The same for one launch.
Replayed replay_one(Side& side, const trace::ChunkStore& store, trace::ReplayMode mode,
                    const trace::ChunkId& launch,
                    const std::optional<trace::DeviceTraits>& other_device = {});

}  // namespace clrig::diff
