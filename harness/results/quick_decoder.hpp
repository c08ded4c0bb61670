// A decoder several times faster than decode(), but without error messages. Input that it rejects goes to
// decode(), which decides whether it is valid and says what is wrong.
#pragma once

#include <memory>

#include "harness/model/run.hpp"

namespace clrig {

class QuickDecoder {
 public:
  // This many bytes after a text must be readable.
  static constexpr std::size_t padding = 64;

  struct Choice {
    // Whether to keep the processes, the libraries, and the metrics of each device.
    bool parts = true;
    // Which of the trial's own metrics to keep. Absent for all.
    std::optional<std::vector<std::string>> metrics;
  };

  QuickDecoder();
  QuickDecoder(const QuickDecoder&) = delete;
  QuickDecoder& operator=(const QuickDecoder&) = delete;
  ~QuickDecoder();

  std::optional<Manifest> manifest(const std::string& text);
  // Parts that are not kept are still validated.
  std::optional<Trial> trial(std::string_view padded, const Choice& choice);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace clrig
