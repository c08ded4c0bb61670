// Finds the part of an execution in which the program was computing.
#pragma once

#include <vector>

#include "harness/protocol/window.hpp"

namespace clrig::command {

// Estimates when an execution ran its kernels, from samples of its kernel counts.
class KernelTimeline {
 public:
  void add(Time when, std::uint64_t enqueued, std::uint64_t completed);

  // The part of `whole` in which it did the bulk of its work: twice the time of the middle half of its
  // kernels. So one early kernel does not make a long set-up count as computing.
  [[nodiscard]] Window bulk_of(Window whole) const;

 private:
  struct CountSample {
    Time when;
    std::uint64_t enqueued = 0;
    std::uint64_t completed = 0;
  };

  std::vector<CountSample> samples_;
  Clock::duration spacing_{};
};

}  // namespace clrig::command
