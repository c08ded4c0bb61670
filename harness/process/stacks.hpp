// Takes stack traces of another process, through ptrace or DbgHelp.
#pragma once

#include <cstdint>
#include <mutex>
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

// The stack of a thread that the calling thread traces, and that is in a ptrace stop. Linux only.
ThreadStack stack_of_stopped_thread(int thread);

// The rest is what stacks_of() is made of.

// Filled thread by thread, so that a thread that will not stop does not lose the others' stacks.
struct StackText {
  std::mutex mutex;
  std::string text;
  bool complete = false;

  void add(const std::string& more) {
    const std::scoped_lock lock(mutex);
    text += more;
  }
};

// May never return.
void walk_threads(int pid, StackText& stacks);
std::string frames_text(const std::vector<StackFrame>& frames);

}  // namespace clrig
