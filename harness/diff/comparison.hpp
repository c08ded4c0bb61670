// What the steps of a diff share.
#pragma once

#include "harness/diff/findings.hpp"
#include "harness/diff/replay.hpp"

namespace clrig::diff {

struct DriverPair {
  // Null if the good driver is not here, and only its stored results are.
  Side* good = nullptr;
  Side* bad = nullptr;
  const trace::ChunkStore* store = nullptr;
  // Its launches have the good driver's results.
  const trace::TraceIndex* index = nullptr;
  MessageCallback on_note;

  [[nodiscard]] Replayed run_on_bad(const trace::ChunkId& launch) const {
    return replay_one(*bad, *store, trace::ReplayMode::run, launch, index->traits);
  }
  // The launch with the good driver's results. Absent if that driver is not here, or cannot run it.
  [[nodiscard]] std::optional<trace::ChunkId> with_good_results(const trace::TracedLaunch& launch) const;
  // The results that a launch has for the memory that the mismatch is in.
  [[nodiscard]] std::string results_in(const trace::ChunkId& launch, const trace::Mismatch& mismatch) const;
  // Whether a replay of that launch on the suspect has the finding's fault, by the test that a reproducer
  // makes.
  [[nodiscard]] bool shows_fault(const KernelFinding& finding, const trace::ChunkId& launch,
                                 const Replayed& replayed) const;
  // Experiments on each difference. The items are as for ReplayMode::explain.
  [[nodiscard]] std::vector<Replayed> explain(const std::vector<trace::ReplayItem>& items) const;
};

// Replays every launch on the suspect, and adds to the result each kernel's first failure or wrong result,
// and what could not be decided. The findings have no reproducer yet.
void compare_results(const DriverPair& pair, DiffResult& result);

}  // namespace clrig::diff
