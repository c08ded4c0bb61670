// Reads the lines of trials.jsonl, which may still be growing, or may end in a line that was cut short.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "harness/model/trial.hpp"
#include "harness/os/system.hpp"

namespace clrig {

// How much of a journal has been read.
struct JournalOffset {
  std::uintmax_t bytes = 0;
  std::size_t lines = 0;
};

using JournalLines = std::span<const std::string_view>;

// Passes the whole lines from `offset` on to `take`, a batch at a time, and advances `offset` after each
// batch. Each line has QuickDecoder's padding after it. Throws std::system_error.
void read_lines(const fs::path& journal, JournalOffset& offset,
                const std::function<void(JournalLines)>& take);

// Decodes a line that QuickDecoder has rejected. Throws Json::exception or DecodeError.
Trial parse_trial(std::string_view line);

// The length of the part of a journal's text that consists of whole trials.
std::size_t whole_length(std::string_view journal);

}  // namespace clrig
