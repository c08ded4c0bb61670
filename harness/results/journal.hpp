// The lines of trials.jsonl, which may be growing, or may end in one that was cut short.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "harness/os/posix.hpp"

namespace clrig {

// How much of a journal has been read.
struct JournalOffset {
  std::uintmax_t bytes = 0;
  std::size_t lines = 0;
};

using JournalLines = std::span<const std::string_view>;

// Gives the whole lines from the bookmark on, a batch at a time, and moves the bookmark past a batch once it
// has been taken. Each line has QuickDecoder's padding after it. Throws std::system_error.
void read_lines(const fs::path& journal, JournalOffset& offset,
                const std::function<void(JournalLines)>& take);

// How much of a journal's text is whole trials.
std::size_t whole_length(std::string_view journal);

}  // namespace clrig
