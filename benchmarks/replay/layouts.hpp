// Finds the element types of a launch's arguments.
#pragma once

#include "benchmarks/replay/replayer.hpp"

namespace clrig::replay {

class LayoutFinder {
 public:
  explicit LayoutFinder(Replayer& replayer) : replayer_(&replayer) {}

  // Absent if the type is unknown. For a typedef or a struct, this asks the compiler, which takes a build.
  std::optional<trace::ElementLayout> of_argument(const trace::TracedLaunch& launch, std::size_t position);
  // `bytes` are the memory's contents, for a guess where the type says nothing.
  trace::ElementLayout of_memory(const trace::TracedLaunch& launch, std::size_t memory,
                                 std::string_view bytes);

 private:
  void ask_compiler(const trace::ChunkId& program, const Words& types);

  Replayer* replayer_;
  // By program and type.
  std::map<std::pair<trace::ChunkId, std::string>, std::optional<trace::ElementLayout>> known_;
};

}  // namespace clrig::replay
