// Shows the progress of a run on standard error.
#pragma once

#include "harness/runner/callbacks.hpp"

namespace clrig {

// On a terminal, one line that is redrawn, beneath a lasting line for each trial that did not pass. In CI
// or a file, a plain line for each trial.
class ProgressLine : public RunListener {
 public:
  explicit ProgressLine(const Run& run);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() override { draw(""); }

  void starting(const ScheduledTrial& trial, std::optional<Seconds> time_left) override;
  void recorded(const Trial& record) override;
  void remark(const std::string& sentence) override;

 private:
  void draw(const std::string& line) const;

  const Run* run_;
  bool redraws_;
  std::string position_ = "[warm-up]";
};

// Callbacks that print to standard error, with a ProgressLine for each run.
RunCallbacks terminal_callbacks();

}  // namespace clrig
