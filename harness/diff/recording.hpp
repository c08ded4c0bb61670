// Records a program's launches, and finds out which of them give the same results each time.
#pragma once

#include "harness/diff/replay.hpp"

namespace clrig::diff {

struct Recording {
  trace::TraceIndex index;
  // How the program ended, and what it wrote.
  Trial trial;
  std::string output;

  [[nodiscard]] bool has_launches() const {
    return std::ranges::any_of(index.entries,
                               [&](const auto& entry) { return !index.kernels[entry.kernel].name.empty(); });
  }
};

// Runs the program under the recording layer, which writes to the store's folder. The launches have not been
// examined. Throws if the program cannot be recorded.
Recording record_program(Side& side, const Command& command, const trace::ChunkStore& store,
                         const MessageCallback& on_note);

// Replays each launch on that driver, and notes in the index which results vary and how long each takes.
// Unless the driver is the one that recorded them, its results replace the recorded ones. A launch that it
// cannot replay becomes an omission.
void examine(Side& side, const trace::ChunkStore& store, trace::TraceIndex& index);

// What the index says of sampling and of kernels whose results vary, in sentences.
Words remarks_on(const trace::TraceIndex& index);

}  // namespace clrig::diff
