#pragma once

#include <string>

#include "harness/protocol/posix.hpp"

namespace clrig {

// A named pipe for a process's output that keeps only the end, so a driver that floods it fills no disk.
class OutputTail {
 public:
  explicit OutputTail(fs::path path);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return pipe_.get(); }
  // Takes what is there, up to a pipe's worth. Never blocks.
  void drain();
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  fs::path path_;
  Descriptor pipe_;
  std::string text_;
};

}  // namespace clrig
