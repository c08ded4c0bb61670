// The messages between the harness and a worker during a measured window.
#pragma once

#include "harness/protocol/axes.hpp"

namespace clrig {

// Step until the progress page says stop. Answered by Running, WindowComplete and Measured, in that order.
struct Measure {
  // The file of an ArrivalQueue. With one, the worker steps once for each request that it takes, rather than
  // continuously.
  std::optional<std::string> queue;
  static void fields(auto& self, auto&& field) { field("queue", self.queue); }
};

struct Running {};

// The worker has stepped through the whole window. It goes on, to keep the load on the others.
struct WindowComplete {
  // Which window, since the harness may have moved it.
  std::int64_t window_begin = 0;
  static void fields(auto& self, auto&& field) { field("window_begin", self.window_begin); }
};

// When one execution of the user's program was computing, and the rate that it reported.
struct ActiveInterval {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  double figure = 0;

  static void fields(auto& self, auto&& field) {
    field("begin", self.begin);
    field("end", self.end);
    field("figure", self.figure);
  }
};

// Sent only after every step has been verified.
struct Measured {
  double steps = 0;
  Metrics metrics;
  // One for each step, if the workload reports its own rate.
  std::vector<ActiveInterval> active_intervals;
  std::vector<std::string> warnings;

  static void fields(auto& self, auto&& field) {
    field("steps", self.steps);
    field("metrics", self.metrics);
    field("active_intervals", self.active_intervals);
    field("warnings", self.warnings);
  }
};

}  // namespace clrig
