// Reads and writes text files in the encodings that editors save.
#pragma once

#include <string>
#include <string_view>

#include "harness/os/system.hpp"

namespace clrig {

inline constexpr std::size_t most_text_mib = 16;

// Returns a file or pipe as UTF-8, without a byte-order mark. It must be UTF-8, or UTF-16 with that mark.
// Throws UsageError for any other encoding, naming the line, and as soon as it has read more than the limit.
std::string read_text_file(const fs::path& path);

// Encodes UTF-8 text with the encoding and byte-order mark of the file content `original`.
std::string encoded_like(std::string_view original, std::string text);

bool is_utf8(std::string_view bytes);

}  // namespace clrig
