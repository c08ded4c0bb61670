// Takes stack traces of another process, through ptrace.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clrig {

inline constexpr std::size_t most_stack_frames = 64;

struct StackFrame {
  // Demangled. Empty if the file has no symbol for it.
  std::string function;
  // The name of the mapped file, without its folder. Empty for code that is in no file.
  std::string file;
  std::uint64_t offset = 0;
  // True for the first frame, and for one that a signal interrupted.
  bool is_interrupted = false;
};

struct ThreadStack {
  // Innermost first.
  std::vector<StackFrame> frames;
  std::string text;
};

// The stacks of all of a process's threads, as text. Where they cannot be had (ptrace is denied, a thread
// will not stop), the text says why.
std::string stacks_of(int pid);

// The stack of a thread that the calling thread traces, and that is in a ptrace stop.
ThreadStack stack_of_stopped_thread(int thread);

}  // namespace clrig
