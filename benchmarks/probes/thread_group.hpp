#pragma once

#include <barrier>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "harness/protocol/outcome.hpp"

namespace clrig {

// Threads that set about each task at the same moment.
class ThreadGroup {
 public:
  explicit ThreadGroup(std::size_t size);
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;
  ~ThreadGroup();

  [[nodiscard]] std::size_t size() const { return size_; }

  // Each thread gets its own number. Once all have ended, so that nothing is torn down under them, this
  // throws what the first to fail threw, in the phase that it was in.
  void each(Phase phase, std::function<void(std::size_t)> task);

 private:
  void work(std::size_t number);

  std::size_t size_;
  std::barrier<> turn_;
  std::atomic<std::size_t> awake_;
  Phase phase_ = Phase::setup;
  // Empty when they are to end.
  std::function<void(std::size_t)> task_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  Phase failed_in_ = Phase::setup;
  std::vector<std::jthread> threads_;
};

}  // namespace clrig
