// Runs the threads of the threads scenario in step.
#pragma once

#include <barrier>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "harness/protocol/outcome.hpp"

namespace clrig {

// A group of threads that start each task at the same moment.
class ThreadGroup {
 public:
  explicit ThreadGroup(std::size_t size);
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;
  ~ThreadGroup();

  [[nodiscard]] std::size_t size() const { return size_; }

  // Runs the task on every thread, with that thread's number. Waits for all, so that nothing is torn down
  // under them, and then rethrows the first failure in the phase where it happened.
  void each(Phase phase, std::function<void(std::size_t)> task);

 private:
  void work(std::size_t number);

  std::size_t size_;
  std::barrier<> turn_;
  std::atomic<std::size_t> awake_;
  Phase phase_ = Phase::setup;
  // Empty when the threads are to end.
  std::function<void(std::size_t)> task_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  Phase failed_in_ = Phase::setup;
  std::vector<std::jthread> threads_;
};

}  // namespace clrig
