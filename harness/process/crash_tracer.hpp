// Takes the stack of a thread that ends its process, from outside, through ptrace. A signal handler could not
// do this: drivers replace handlers, and none runs after a stack overflow.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "harness/os/signals.hpp"
#include "harness/process/stacks.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig {

struct ProcessCrash {
  int pid = 0;
  std::optional<int> signal;
  int exit_status = 0;
  // The call that the thread itself was in, if its slot shows one.
  std::optional<std::string> call;
  ThreadStack stack;
  int thread = 0;

  // As a shell would give it.
  [[nodiscard]] int status() const { return signal ? shell_signal_base + *signal : exit_status; }
};

// A traced thread stops only to start, to end and to receive a signal, so steady work costs nothing. The
// stack is taken once the process is certain to end, or another thread could exit first and hide the crash.
class CrashTracer {
 public:
  // Traces all threads of the worker, and with `descendants` all processes that it starts from now on. Does
  // nothing if ptrace is denied. The page must outlive this object.
  CrashTracer(int worker, ProgressPage& page, bool descendants);
  CrashTracer(const CrashTracer&) = delete;
  CrashTracer& operator=(const CrashTracer&) = delete;
  ~CrashTracer() { detach(); }

  // Lets go of all processes, so that another thread can trace them.
  void detach();
  [[nodiscard]] bool is_taking_stack() const;
  // The latest few, oldest first.
  [[nodiscard]] std::vector<ProcessCrash> crashes() const;
  // A set-user-ID or set-group-ID program that was run, and that tracing kept from getting its privileges.
  [[nodiscard]] std::optional<std::string> unprivileged_program() const;

 private:
  class Loop;
  // Written by the thread that traces.
  struct Findings {
    std::atomic<bool> is_taking_stack;
    // Guards the members below it.
    std::mutex mutex;
    std::vector<ProcessCrash> crashes;
    std::optional<std::string> unprivileged_program;
  };
  std::shared_ptr<Findings> found_ = std::make_shared<Findings>();
  std::thread thread_;
};

}  // namespace clrig
