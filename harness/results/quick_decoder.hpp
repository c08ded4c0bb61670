// decode() without its messages, at several times its speed. What this does not take goes to decode(), which
// has the last word and says what is wrong.
#pragma once

#include <memory>

#include "harness/model/run.hpp"

namespace clrig {

class QuickDecoder {
 public:
  // So many bytes after a text must be readable.
  static constexpr std::size_t padding = 64;

  struct Choice {
    // The processes, the libraries, and the metrics of each device.
    bool parts = true;
    // Of the trial as a whole. Absent for all.
    std::optional<std::vector<std::string>> metrics;
  };

  QuickDecoder();
  QuickDecoder(const QuickDecoder&) = delete;
  QuickDecoder& operator=(const QuickDecoder&) = delete;
  ~QuickDecoder();

  std::optional<Manifest> manifest(const std::string& text);
  // What is not chosen is checked all the same.
  std::optional<Trial> trial(std::string_view padded, const Choice& choice);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace clrig
