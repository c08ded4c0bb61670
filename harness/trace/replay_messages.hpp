// What the harness asks a worker to do with launches of a trace, and what the worker answers. Both pass
// through files, so that the answers so far survive a crash.
#pragma once

#include "harness/trace/tolerance.hpp"

namespace clrig::trace {

// The probe takes the task's file as this argument.
inline constexpr const char* replay_probe = "replay";
inline constexpr const char* task_argument = "task";

enum class ReplayMode : std::uint8_t {
  // Run each launch exactly once, and store its results.
  run,
  // Run it until it is known whether its results are always the same.
  examine,
  // Find out why another driver's results differ.
  explain,
  // Time the launch and its build.
  time,
};
constexpr auto names_of(ReplayMode /*tag*/) {
  return std::array{"run", "examine", "explain", "time"};
}

struct ReplayItem {
  ChunkId launch;
  // For `examine`: whether to run it several times, and with never-written memory filled differently.
  bool is_thorough = false;
  // For `explain`: the same launch with the suspect driver's results.
  ChunkId suspect;
  // Whether a second run on the suspect driver gave exactly the right results, as rounding would not.
  bool is_intermittent = false;
  // As in TracedKernel.
  std::vector<std::size_t> varying_arguments;

  static void fields(auto& self, auto&& field) {
    field("launch", self.launch);
    field("thorough", self.is_thorough);
    field("suspect", self.suspect);
    field("intermittent", self.is_intermittent);
    field("varying_arguments", self.varying_arguments);
  }
};

struct ReplayTask {
  ReplayMode mode = ReplayMode::run;
  // The ChunkStore.
  std::string folder;
  std::optional<std::string> file;
  // The file to which the worker adds a line for each item.
  std::string answers;
  // Whether the worker has the driver that the expected results came from.
  bool is_reference = false;
  // The device that the results to be compared with came from, if that is not the worker's.
  std::optional<DeviceTraits> other_device;
  // Whether to build as the recording did, so that the kernel cache has the programs.
  bool adds_argument_info = false;
  std::vector<ReplayItem> items;

  static void fields(auto& self, auto&& field) {
    field("mode", self.mode);
    field("folder", self.folder);
    field("file", self.file);
    field("answers", self.answers);
    field("reference", self.is_reference);
    field("other_device", self.other_device);
    field("argument_info", self.adds_argument_info);
    field("items", self.items);
  }
};

// Why two drivers' results for a launch differ. With neither member, the difference is allowed.
struct Explanation {
  // The suspect's results are wrong.
  std::optional<Mismatch> mismatch;
  // Why neither result can be called wrong, as a clause.
  std::optional<std::string> doubt;

  static void fields(auto& self, auto&& field) {
    field("mismatch", self.mismatch);
    field("doubt", self.doubt);
  }
};

struct ReplayAnswer {
  // Why the launch cannot be replayed on this device.
  std::optional<std::string> skipped;
  // The same launch with this driver's results. It has the same id if they are the same.
  ChunkId launch;
  std::vector<double> seconds;
  // For `time`: the build, and whatever compiling the driver put off until the first launch.
  double build_seconds = 0;
  // As in TracedKernel.
  std::vector<std::size_t> varying_arguments;
  std::vector<std::size_t> unwritten_dependent_arguments;
  Explanation explanation;
  // A worker's first line has only this, and answers no item.
  std::optional<DeviceTraits> traits;

  static void fields(auto& self, auto&& field) {
    field("skipped", self.skipped);
    field("launch", self.launch);
    field("seconds", self.seconds);
    field("build_seconds", self.build_seconds);
    field("varying_arguments", self.varying_arguments);
    field("unwritten_dependent_arguments", self.unwritten_dependent_arguments);
    field("explanation", self.explanation);
    field("traits", self.traits);
  }
};

}  // namespace clrig::trace
