// Runs the user's program, or its checking command, as a child of the worker.
#pragma once

#include <functional>
#include <map>

#include "harness/os/system.hpp"
#include "harness/util/clock.hpp"

namespace clrig::command {

struct Invocation {
  std::vector<std::string> arguments;
  // Changes to the worker's own environment. A variable with no value is removed.
  std::map<std::string, std::optional<std::string>> variables;
  fs::path folder;
  fs::path input = "/dev/null";
};

struct ProgramExit {
  std::optional<int> signal;
  std::optional<int> status;
  Time when;
  double peak_memory_mib = 0;

  // "exited with status 1", "was killed by SIGSEGV".
  [[nodiscard]] std::string words() const;
};

enum class OutputStream : std::uint8_t { out, error };

// A program in a process group of its own. When it ends, so does all that it started.
class Child {
 public:
  using Reader = std::function<void(OutputStream, std::string_view)>;

  // Throws if it cannot be started.
  Child(const Invocation& invocation, Reader reader);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Forwards the program's output, and returns when there was some, the program has ended or the time has
  // passed. Once it has returned a ProgramExit, do not call it again.
  std::optional<ProgramExit> wait_for_output(Seconds longest);

  [[nodiscard]] int pid() const { return pid_; }
  // Whether a signal has stopped the program, as far as wait_for_output() has seen.
  [[nodiscard]] bool was_stopped() const { return was_stopped_; }
  // Whether any process of its group has that file mapped now.
  [[nodiscard]] bool has_mapped(const fs::path& file) const;

 private:
  // False if there was no output.
  bool forward_output(OutputStream stream);
  ProgramExit reap();

  Reader reader_;
  std::array<Descriptor, 2> pipes_;
  int pid_ = 0;
  bool was_stopped_ = false;
};

// Whether the loader offers no platform. It then loads no layer, so the layer cannot report that. Asks in a
// forked process.
bool lacks_platforms();

}  // namespace clrig::command
