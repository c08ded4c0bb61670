// Collects the end of a child process's output.
#pragma once

#include <optional>
#include <string>

#include "harness/os/system.hpp"

namespace clrig {

// A named pipe for a process's output that keeps only the end, so a driver that floods it fills no disk.
class OutputTail {
 public:
  explicit OutputTail(fs::path path);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return pipe_.get(); }
  // Reads what has arrived, up to the pipe's capacity. Never blocks.
  void drain();
  // The end of the output, with its secrets masked, and NUL and other bytes that are not text as \xNN.
  [[nodiscard]] const std::string& text() const;

 private:
  fs::path path_;
  Descriptor pipe_;
  // More than is shown, so that a secret is still whole where the shown part begins.
  std::string bytes_;
  // Made when it is asked for, since most output is never looked at.
  mutable std::optional<std::string> text_;
};

}  // namespace clrig
