#include "harness/process/stacks.hpp"

#include <fmt/format.h>

#include <memory>
#include <thread>

#include "harness/os/interrupts.hpp"

namespace clrig {

// The offset in the library lets a vendor find the place with symbols that were never shipped.
std::string frames_text(const std::vector<StackFrame>& frames) {
  std::string text;
  for (int number = 0; const StackFrame& frame : frames) {
    text += fmt::format("  #{:<2} {} ({}{}{:#x})\n", number++, frame.function.empty() ? "??" : frame.function,
                        frame.file, frame.file.empty() ? "" : "+", frame.offset);
  }
  return text;
}

std::string stacks_of(int pid) {
  // On a thread of its own, because stopping a thread that is stuck in the kernel never returns.
  const auto stacks = std::make_shared<StackText>();
  std::thread([pid, stacks] {
    walk_threads(pid, *stacks);
    const std::scoped_lock lock(stacks->mutex);
    stacks->complete = true;
  }).detach();

  const Time deadline = Clock::now() + std::chrono::seconds(10);
  while (true) {
    sleep_for(std::chrono::milliseconds(10));
    const std::scoped_lock lock(stacks->mutex);
    if (stacks->complete) return stacks->text;
    if (Clock::now() >= deadline) return stacks->text + "  no more stacks: this thread would not stop\n";
  }
}

}  // namespace clrig
