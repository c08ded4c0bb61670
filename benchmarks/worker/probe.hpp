// A probe is a part of a scenario that happens inside one process. The file that has one defines a static
// RegisterProbe, and the harness runs it by name.
#pragma once

#include <functional>

#include "harness/protocol/messages.hpp"
#include "harness/util/register.hpp"

namespace clrig {

struct ProbeCall {
  const Probe* order;
  // The steps that this worker's workload made in its last window.
  double measured_steps;
  // Puts facts in the trial's record, whatever happens next.
  std::function<void(Facts)> note;
  // Gives a reason to doubt the probe's figures.
  std::function<void(std::string)> warn;
  // For a probe that is about to end the process: sends its result and Finished.
  std::function<void(Metrics)> report_before_exit;
};

struct ProbeEntry {
  const char* name;
  Metrics (*run)(const ProbeCall&);
};

using RegisterProbe = Register<ProbeEntry>;

}  // namespace clrig
