// Judges how an execution ended and what the layer saw of it. docs/command.md has the rules. Each function
// throws UserProgramFailed.
#pragma once

#include "benchmarks/workloads/command/child.hpp"
#include "harness/protocol/command.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::command {

struct EndedExecution {
  const Command* command = nullptr;
  const ProgressPage* page = nullptr;
  ProgramExit ending;
  // A call in which one of the program's threads ended.
  std::optional<std::string> unfinished_call;
  // The last line of each output stream, each after a newline.
  std::string last_lines;
  // Whether the program is run as a test, which may provoke errors and need not run a kernel.
  bool is_test = false;
  bool has_layer = true;

  [[nodiscard]] const Execution& seen() const { return page->user_program.execution; }
};

// Checks that the program did not crash or stop at a driver's error, and ran on the right driver and device.
void check_ending(const EndedExecution& execution);
void check_status(const EndedExecution& execution);
// Checks that the program did not do its work without OpenCL. Returns warnings.
std::vector<std::string> check_kernels(const EndedExecution& execution);

}  // namespace clrig::command
