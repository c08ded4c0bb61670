// The declaration of the workload `trace`.
#pragma once

#include "harness/protocol/axes.hpp"

namespace clrig::trace {

inline WorkloadInfo workload_info() {
  return {
      .name = trace_workload,
      .help = "Replay the launches of a trace from \"clrig record\", and check their results",
      .axes = {{.name = trace_axis, .type = AxisType::trace, .standard = std::string(), .help = "The trace"}},
      .rate = {"replay_rate", "launches/s", Better::higher,
               "Recorded launches replayed and checked, with the transfers of their memory"},
      .metrics = {
          {"kernel_time_ms", "ms", Better::lower, "A step's time in kernels, without the transfers"}}};
}

}  // namespace clrig::trace
