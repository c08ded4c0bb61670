// How code that makes a run reports its progress without printing.
#pragma once

#include <functional>
#include <memory>

#include "harness/runner/plan_runner.hpp"

namespace clrig {

using MessageCallback = std::function<void(const std::string&)>;

struct RunCallbacks {
  MessageCallback on_note;
  // For an error that is recorded and not thrown.
  MessageCallback on_error;
  // Makes the listener for a run's trials. The run outlives it.
  std::function<std::unique_ptr<RunListener>(const Run&)> listener_for;
};

}  // namespace clrig
