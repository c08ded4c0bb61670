// Ranks the ways of sharing a device, wherever a run has measured several for the same work.
#pragma once

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"
#include "harness/protocol/sharing_mode.hpp"

namespace clrig {

// A way of sharing at its best count, among those with several workers. The figures are medians, and memory
// is that of all the workers.
struct SharingRow {
  SharingMode mode = SharingMode::processes;
  int workers = 0;
  double rate = 0;
  std::optional<double> p99_ms;
  std::optional<double> host_memory_mib;
  std::optional<double> device_memory_mib;
  std::optional<double> joules_per_step;
  int lost_in_a_crash = 1;

  static void fields(auto& self, auto&& field) {
    field("mode", self.mode);
    field("workers", self.workers);
    field("rate", self.rate);
    field("p99_ms", self.p99_ms);
    field("host_memory_mib", self.host_memory_mib);
    field("device_memory_mib", self.device_memory_mib);
    field("joules_per_step", self.joules_per_step);
    field("lost_in_a_crash", self.lost_in_a_crash);
  }
};

struct SharingRanking {
  // The work, the driver and the model of device.
  std::string title;
  std::string unit;
  bool emulated = false;
  // The fastest first.
  std::vector<SharingRow> rows;
  std::string advice;

  static void fields(auto& self, auto&& field) {
    field("title", self.title);
    field("unit", self.unit);
    field("emulated", self.emulated);
    field("rows", self.rows);
    field("advice", self.advice);
  }
};

std::vector<SharingRanking> rank_sharing(const Run& run);

}  // namespace clrig
